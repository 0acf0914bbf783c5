import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { buildProgram } from '../../lib/cli/commands/program';
import { Output } from '../../lib/cli/output';
import { startCli } from '../support/cli';

test('check with two files checks the last, and warns that the first is ignored', async () => {
  const folder = mkdtempSync(join(tmpdir(), 'slipway-cli-'));
  for (const name of ['a', 'b']) writeFileSync(join(folder, `${name}.yaml`), `metadata: {name: ${name}}`);
  const cli = (line) => startCli(folder, line.split(' ')).ended;
  const [twice, once] = await Promise.all([cli('check -f a.yaml --file=b.yaml --json'), cli('check -f b.yaml --json')]);
  rmSync(folder, { recursive: true });
  expect(twice).toMatchObject({ status: 0, stdout: once.stdout });
  expect(twice.stderr).toMatch(/^Warning: a\.yaml is ignored, because -f, --file is given again/);
  expect(once.stderr).toBe('');
});

/** What the parser says of these words, with no command run. */
function warnings(path: string[], words: string[]) {
  const output = new Output(false);
  const said = [];
  output.say = (text) => void said.push(text);
  const { program } = buildProgram(output, undefined);
  const command = path.reduce((parent, name) => parent.commands.find((each) => each.name() === name), program);
  command.parseOptions(words);
  return said;
}

test.each([
  [[], '--region us-east-1 --region eu-west-1', ['us-east-1']],
  [['roll'], '--group web --group jobs --group db', ['web', 'jobs']],
  [['apply'], '--ttl 1h --ttl 8h --on-failure keep --on-failure delete', ['1h', 'keep']],
  [['local', 'up'], '--seed 1 --seed 2', ['1']],
  [['deploy'], '--synth a --synth', ['a']],
  [['deploy'], '--allowed-roles a --allowed-roles b', []],
  [['diagnose'], '--out a', []],
  [['delete'], '--yes --yes', []],
  [['restore'], '--backup same --backup same', []],
])('%j with %s warns of %j', (path, line, ignored) => {
  expect(warnings(path, line.split(' ')).map((text) => text.split(' ')[1])).toEqual(ignored);
});
