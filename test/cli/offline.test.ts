import { execFileSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { built } from '../../lib/package-root';
import { version } from '../../package.json';
import { startCli } from '../support/cli';

let folder;
beforeEach(() => {
  folder = mkdtempSync(join(tmpdir(), 'slipway-cli-'));
});
afterEach(() => rmSync(folder, { recursive: true }));

const cli = (line, options) => startCli(folder, line.split(' '), options).ended;

test('--version', async () => {
  expect(await cli('--version')).toMatchObject({ status: 0, stdout: `${version}\n` });
});

test('init writes a spec that check accepts, and overwrites nothing', async () => {
  expect((await cli('init 123')).status).toBe(0);
  expect((await cli('check -f cluster.yaml --json')).json.metadata.name).toBe('123');
  expect(await cli('init other')).toMatchObject({ status: 2, stderr: expect.stringContaining('it exists') });
  expect(readFileSync(join(folder, 'cluster.yaml'), 'utf8')).toContain('"123"');
});

test('what check prints reads back the same', async () => {
  const input = 'metadata: {name: demo}\nspec: {kubernetesVersion: 1.34, tags: {on: "no", mode: "0644"}}';
  const { stdout } = await cli('check -f -', { input });
  expect(stdout).toContain('kubernetesVersion: "1.34"');
  expect(stdout).toContain('"on": "no"');
  expect((await cli('check -f -', { input: stdout })).stdout).toBe(stdout);
});

test('a bad spec gets every problem, with its path and line', async () => {
  writeFileSync(
    join(folder, 'bad.yaml'),
    'metadata: {name: demo}\nspec:\n  netwrok: {}\n  controlPlane:\n    count: 2\n',
  );
  const { status, stderr, json } = await cli('create -f bad.yaml --json');
  expect(status).toBe(2);
  expect(stderr).toMatch(/bad.yaml:3: spec.netwrok: .*network/);
  expect(json.error.code).toBe('InvalidSpec');
  expect(json.errors).toMatchObject([
    { path: 'spec.netwrok', line: 3 },
    { path: 'spec.controlPlane.count', line: 5 },
  ]);
});

test("local files are looked for in the spec's folder", async () => {
  mkdirSync(join(folder, 'specs'));
  writeFileSync(join(folder, 'specs/here.yaml'), '');
  writeFileSync(join(folder, 'above.yaml'), '');
  const addons = '  - {name: a, manifest: here.yaml}\n  - {name: b, manifest: above.yaml}';
  writeFileSync(join(folder, 'specs/c.yaml'), `metadata: {name: demo}\nspec:\n  addons:\n${addons}`);
  const { status, json } = await cli('check -f specs/c.yaml --json');
  expect(status).toBe(2);
  expect(json.errors).toMatchObject([{ path: 'spec.addons[1].manifest', line: 5 }]);
});

test.each([
  ['crate', 'Usage', 'create'],
  ['check', 'Usage', '--file'],
  ['validate demo --wait soon', 'Usage', 'duration'],
  ['check -f absent.yaml', 'UnreadableFile', 'no such file'],
  ['check -f .', 'UnreadableFile', 'folder'],
  ['check -f /dev/zero', 'FileTooLarge', '256.0 KiB'],
  ['create -f - --name demo --ttl 0s', 'InvalidSpec', 'spec.lifecycle.ttl'],
  ['init Demo', 'InvalidSpec', 'metadata.name'],
  ['local faults -', 'InvalidFaults', 'array'],
  ['list --local', 'LocalCloudDown', 'slipway local up'],
  ['deploy --local', 'LocalCloudDown', 'slipway local up'],
])('`%s` exits 2 with one JSON value', async (line, code, said) => {
  const { status, json, stderr } = await cli(`${line} --json`, { input: '{}' });
  expect([status, json.error.code]).toEqual([2, code]);
  expect(stderr).toContain(said);
});

test('a misspelt target does not fall back to AWS', async () => {
  expect((await cli('list --json', { env: { SLIPWAY_TARGET: 'locl' } })).json.error.code).toBe('BadTarget');
});

test('without credentials, the error says how to get some', async () => {
  const { status, stderr } = await cli('list', { env: { AWS_ACCESS_KEY_ID: '', AWS_SECRET_ACCESS_KEY: '' } });
  expect(status).toBe(2);
  expect(stderr).toMatch(/AWS_PROFILE.*--local/);
});

test('doctor fails when the target does not answer', async () => {
  const { status, json } = await cli('doctor --local --json');
  expect(status).toBe(1);
  expect(json.checks.filter((check) => check.status === 'failed')).toMatchObject([{ name: 'local cloud' }]);
});

test('bash completes commands, options and choices', async () => {
  const script = `${(await cli('completion bash')).stdout}
    slipway() { "${process.execPath}" "${built('bin/slipway.js')}" "$@"; }
    offer() { COMP_WORDS=(slipway "$@"); COMP_CWORD=$#; _slipway; echo "\${COMPREPLY[*]}"; }
    offer back; offer local up --ma; offer local up --machines ''; offer check -f ''`;
  const offered = execFileSync('bash', ['-c', script], { encoding: 'utf8' });
  expect(offered).toBe('backup backups\n--machines\nprocess modelled vm\n\n');
});
