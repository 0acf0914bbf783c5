import { existsSync } from 'node:fs';
import { mkdir, readdir, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { findProgram, runProgram } from './programs';

const KEYRING = '/usr/share/keyrings/debian-archive-keyring.gpg';
const DEFAULT_MIRROR = 'http://deb.debian.org/debian/';

export function canFetchDebianPackages(): boolean {
  return Boolean(findProgram('apt-get') && findProgram('dpkg-deb')) && existsSync(KEYRING);
}

/** The mirror that this machine's apt uses for Debian itself. */
export async function debianMirror(): Promise<string> {
  const targets = (...args: string[]): Promise<string> =>
    runProgram('apt-get', ['indextargets', '--format', '$(REPO_URI)', ...args]);
  const known = (await targets('Label: Debian')).split('\n').find(Boolean);
  // Before the first `apt-get update` no source has a label.
  return (
    known ?? (await targets('--no-release-info')).split('\n').find((uri) => uri.endsWith('/debian/')) ?? DEFAULT_MIRROR
  );
}

/** Unpacks signed packages of any Debian release into a folder. It needs no root, and leaves the machine's apt state alone. */
export async function unpackDebianPackages(suite: string, packages: string[], folder: string): Promise<void> {
  const state = join(folder, 'apt');
  await mkdir(join(state, 'lists/partial'), { recursive: true });
  await writeFile(join(state, 'sources.list'), `deb [signed-by=${KEYRING}] ${await debianMirror()} ${suite} main\n`);
  await writeFile(join(state, 'status'), '');
  // Read after the machine's own configuration, whose proxies stay and whose hooks must not run.
  const hooks = ['Pre-Invoke', 'Post-Invoke', 'Post-Invoke-Success'].map((hook) => `#clear APT::Update::${hook};`);
  const settings = Object.entries({
    'Dir::State': state,
    'Dir::State::status': join(state, 'status'),
    'Dir::Cache': state,
    'Dir::Etc::sourcelist': join(state, 'sources.list'),
    'Dir::Etc::sourceparts': '-',
    'Acquire::Languages': 'none',
    'Acquire::IndexTargets::deb::DEP-11::DefaultEnabled': 'false',
    'APT::Update::Error-Mode': 'any',
  }).map(([name, value]) => `${name} "${value}";`);
  await writeFile(join(state, 'apt.conf'), `${[...hooks, ...settings].join('\n')}\n`);

  const apt = (...args: string[]): Promise<string> =>
    runProgram('apt-get', ['--config-file', join(state, 'apt.conf'), ...args], { cwd: state });
  await apt('update');
  await apt('download', ...packages);
  for (const file of await readdir(state)) {
    if (file.endsWith('.deb')) await runProgram('dpkg-deb', ['--extract', join(state, file), folder]);
  }
  await rm(state, { recursive: true });
}
