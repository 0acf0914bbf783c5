// Runs every test but the guests', with the whole fault suite, one file at a time. It remembers which files passed on
// this code, so it can be stopped and started again. Arguments choose the files whose paths contain one of them.
import { execFileSync, spawnSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { appendFileSync, mkdirSync, readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join, relative } from 'node:path';
import { fileURLToPath } from 'node:url';
import { parseArgs } from 'node:util';

const root = fileURLToPath(new URL('..', import.meta.url));
const jest = createRequire(import.meta.url).resolve('jest/bin/jest');
const env = { ...process.env, SLIPWAY_LONG_TESTS: '1', SLIPWAY_FAULTS: 'all' };
const linesOf = (text) => text.split('\n').filter(Boolean);
const output = (program, ...args) =>
  execFileSync(program, args, { cwd: root, env, encoding: 'utf8', maxBuffer: 2 ** 28 });

/** The commit, with whatever has changed since. */
function nameOfCode() {
  const hash = createHash('sha256').update(output('git', 'diff', 'HEAD', '--binary'));
  for (const file of linesOf(output('git', 'ls-files', '--others', '--exclude-standard'))) {
    hash.update(file).update(readFileSync(join(root, file)));
  }
  return `${output('git', 'rev-parse', '--short', 'HEAD').trim()}-${hash.digest('hex').slice(0, 8)}`;
}

const { positionals: wanted, values } = parseArgs({ allowPositionals: true, options: { again: { type: 'boolean' } } });
const files = linesOf(output(process.execPath, jest, '--listTests'))
  .map((file) => relative(root, file))
  .filter((file) => wanted.length === 0 || wanted.some((part) => file.includes(part)))
  .sort();
if (files.length === 0) {
  console.error(`No test file's path contains ${wanted.join(' or ')}.`);
  process.exit(2);
}

const folder = join(root, 'node_modules/.cache/slipway');
mkdirSync(folder, { recursive: true });
const memory = join(folder, `passed-${nameOfCode()}`);
const earlier = values.again ? [] : linesOf(readFileSync(memory, { encoding: 'utf8', flag: 'a+' }));

const failed = [];
let setUp = ['--globalSetup', './test/support/global-setup.ts'];
for (const file of files.filter((each) => !earlier.includes(each))) {
  const args = [jest, '--runInBand', '--verbose', ...setUp, '--runTestsByPath', file];
  const { status, signal } = spawnSync(process.execPath, args, { cwd: root, env, stdio: 'inherit' });
  if (signal === 'SIGINT') process.exit(130);
  if (status === 0) {
    appendFileSync(memory, `${file}\n`);
    setUp = [];
  } else failed.push(file);
}

for (const file of failed) console.log(`FAILED ${file}`);
const remembered = files.filter((file) => earlier.includes(file)).length;
console.log(`${files.length - failed.length} files passed (${remembered} of them earlier), ${failed.length} failed`);
process.exitCode = failed.length > 0 ? 1 : 0;
