// The first release, built from this repository's history, to deploy today's code over.
import { execFileSync, spawnSync } from 'node:child_process';
import { cpSync, readdirSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { built, packageRoot } from '../../lib/package-root';
import { cached } from '../../local-cloud/tools/cache';

export const RELEASE = '97150ce';

/** A shallow clone, or an unpacked archive, has no such commit. */
export const hasRelease =
  spawnSync('git', ['cat-file', '-e', `${RELEASE}^{commit}`], { cwd: packageRoot() }).status === 0;

async function build(folder: string) {
  const run = (program: string, ...args: string[]) => execFileSync(program, args, { cwd: folder });
  execFileSync('git', ['clone', '--quiet', '--no-checkout', packageRoot(), folder]);
  run('git', 'checkout', '--quiet', RELEASE);
  run('npm', 'ci', '--include=dev', '--no-audit', '--no-fund', '--ignore-scripts');
  run(process.execPath, 'scripts/build.mjs');
}

/** Gives the release's CLI. Its stack, functions and agent are the release's, and its local cloud is today's. */
export async function installRelease(folder: string): Promise<string> {
  const root = join(folder, 'release');
  const release = await cached(`releases/${RELEASE}`, build);
  for (const part of ['dist', 'package.json']) cpSync(join(release, part), join(root, part), { recursive: true });
  symlinkSync(join(release, 'node_modules'), join(root, 'node_modules'));
  // Node looks one folder up for the packages that today's local cloud needs and the release lacks.
  symlinkSync(join(packageRoot(), 'node_modules'), join(folder, 'node_modules'));
  for (const file of readdirSync(built('bin')).filter((name) => name.startsWith('local-'))) {
    cpSync(built(`bin/${file}`), join(root, 'dist/bin', file));
  }
  return join(root, 'dist/bin/slipway.js');
}
