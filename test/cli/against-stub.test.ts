// What the CLI does with answers that a healthy cloud rarely gives, and what only the AWS target does.
import { execFile } from 'node:child_process';
import { createHash, createPublicKey } from 'node:crypto';
import { once } from 'node:events';
import { mkdtempSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { startCli } from '../support/cli';
import { operationOf, problem, startStubApi } from '../support/stub-api';

const SPEC = 'metadata: {name: demo}';
let api;
let folder;
beforeEach(async () => {
  api = await startStubApi();
  folder = mkdtempSync(join(tmpdir(), 'slipway-cli-'));
});
afterEach(() => {
  api.stop();
  rmSync(folder, { recursive: true });
});

const start = (line, { env, input } = {}) =>
  startCli(folder, line.split(' '), { input, env: { SLIPWAY_API_URL: api.url, ...env } });
const cli = (line, options) => start(line, options).ended;
const serve = (answers) => {
  api.answer = ({ route }) => answers[route] ?? problem(404, 'NoSuchCluster');
};
const routes = () => api.requests.map(({ route }) => route);

test("a failed operation exits 1, and a machine's text cannot steer the terminal", async () => {
  const hostile = 'disk\x1b[2J\x9b31m\u202efull';
  const steps = [
    { name: 'Boot', status: 'failed', startedAt: '2026-01-01T00:00:00Z', endedAt: '2026-01-01T00:03:05Z' },
  ];
  const failed = operationOf({
    status: 'failed',
    steps,
    notes: [hostile],
    error: { message: hostile, hint: 'Grow it.' },
  });
  serve({ 'PUT /clusters/demo': [202, operationOf()], 'GET /clusters/demo/operations/op-1': [200, failed] });
  const { status, stdout, stderr, json } = await cli('create -f - --json', { input: SPEC });
  expect([status, json]).toEqual([1, failed]);
  expect(stderr).toContain('Boot: failed after 3m05s');
  expect(stderr).toContain('Grow it.');
  expect(stdout + stderr).not.toMatch(/[^\P{Cc}\n]|\u202e/u);
});

test('Ctrl-C leaves the operation running, and says so', async () => {
  const running = operationOf({ steps: [{ name: 'Network', status: 'running', waitingFor: 'a NAT gateway' }] });
  serve({ 'PUT /clusters/demo': [202, running], 'GET /clusters/demo/operations/op-1': [200, running] });
  const { child, seen, ended } = start('apply -f - --json', { input: SPEC });
  while (!seen.stderr.includes('Network: waiting for a NAT gateway')) await once(child.stderr, 'data');
  child.kill('SIGINT');
  const { status, stderr, json } = await ended;
  expect([status, json.status]).toEqual([130, 'running']);
  expect(stderr).toMatch(/still running.*slipway operations demo --follow/);
  expect(routes()).not.toContain('POST /clusters/demo/cancel');
});

test("create uploads local files and sends its options, and the API's problems get the file's lines", async () => {
  writeFileSync(join(folder, 'web.yaml'), 'kind: Namespace');
  const sha256 = createHash('sha256').update('kind: Namespace').digest('hex');
  serve({
    [`PUT /clusters/ci-1/uploads/${sha256}`]: [200, {}],
    'PUT /clusters/ci-1': problem(400, 'InvalidSpec', 'No.', {
      errors: [{ path: 'spec.region', message: 'no', line: 1 }],
    }),
  });
  const input = `${SPEC}\nspec:\n  addons: [{name: web, manifest: web.yaml}]\n  region: eu-west-1`;
  const { status, json } = await cli('create -f - --name ci-1 --ttl 2h --on-failure delete --json', { input });
  expect([status, json.errors[0].line]).toEqual([2, 4]);
  expect(JSON.parse(api.requests[1].body)).toMatchObject({
    metadata: { name: 'ci-1' },
    spec: { addons: [{ manifest: `upload://${sha256}` }], lifecycle: { ttl: '2h', onFailure: 'delete' } },
  });
});

test.each(['delete demo', 'restore demo --backup b'])('`%s` does nothing without --yes or a terminal', async (line) => {
  serve({ 'GET /clusters/demo': [200, {}] });
  expect(await cli(line, { input: 'demo\n' })).toMatchObject({ status: 2, stderr: expect.stringContaining('--yes') });
  expect(routes().filter((route) => !route.startsWith('GET'))).toEqual([]);
});

test('shell hands an instance of the cluster to the aws CLI, and no other', async () => {
  writeFileSync(join(folder, 'aws'), '#!/bin/sh\necho "$@"', { mode: 0o755 });
  serve({ 'GET /clusters/demo/machines': [200, { items: [{ instanceId: 'i-0abc', group: 'default' }] }] });
  const env = { PATH: folder };
  expect((await cli('shell demo i-0abc.ec2.internal', { env })).stdout).toBe(
    'ssm start-session --region us-east-1 --target i-0abc\n',
  );
  expect(await cli('shell demo i-0def', { env })).toMatchObject({ status: 2, stdout: '' });
});

describe('credential', () => {
  const signed = (minutes) => [200, { certificate: 'PEM', expiresAt: new Date(Date.now() + minutes * 60_000) }];
  const issue = (minutes, id = 'demo-1') =>
    serve({ 'GET /clusters/demo': [200, { id }], 'POST /clusters/demo/credential': signed(minutes) });
  const signings = () => api.requests.filter(({ route }) => route.endsWith('/credential'));

  test("the kubeconfig's plugin runs with no PATH, sends only the public key, and caches privately", async () => {
    const endpoint = 'https://127.0.0.1:6443';
    const connection = { clusterId: 'demo-1', endpoint, loadBalancerEndpoint: endpoint, caCertificate: 'CA' };
    serve({ 'GET /clusters/demo/connection': [200, connection] });
    const { command, args, env } = (await cli('kubeconfig demo --role view --json')).json.users[0].user.exec;
    issue(60);
    const told = Object.fromEntries(env.map(({ name, value }) => [name, value]));
    const plugin = async () =>
      JSON.parse((await promisify(execFile)(command, args, { env: { ...process.env, PATH: '', ...told } })).stdout);

    const first = await plugin();
    expect(signings().map(({ body }) => JSON.parse(body))).toEqual([
      { role: 'view', publicKey: createPublicKey(first.status.clientKeyData).export({ type: 'spki', format: 'pem' }) },
    ]);
    api.requests.length = 0;
    expect(await plugin()).toEqual(first);
    expect(api.requests).toEqual([]);
    const cache = join(folder, '.slipway/credentials');
    expect(readdirSync(cache).map((file) => statSync(join(cache, file)).mode & 0o777)).toEqual([0o600]);
  });

  test('is not shared between callers, roles or clusters of one name', async () => {
    issue(60);
    await cli('credential demo');
    await cli('credential demo', { env: { AWS_ACCESS_KEY_ID: 'other' } });
    await cli('credential demo --role view');
    issue(60, 'demo-2');
    await cli('credential demo');
    expect(signings()).toHaveLength(4);
    expect((await cli('credential demo --cluster-id demo-0 --json')).json.error.code).toBe('StaleKubeconfig');
  });

  test('is asked for again after `kubeconfig`, as a rotation of the user CA needs', async () => {
    issue(60);
    await cli('credential demo');
    const endpoint = 'https://127.0.0.1:6443';
    const connection = { clusterId: 'demo-1', endpoint, loadBalancerEndpoint: endpoint, caCertificate: 'CA' };
    serve({ 'GET /clusters/demo/connection': [200, connection] });
    await cli('kubeconfig demo');
    issue(60);
    await cli('credential demo');
    expect(signings()).toHaveLength(2);
  });

  test('is renewed when it is about to end, or damaged', async () => {
    issue(1);
    await cli('credential demo');
    issue(60);
    await cli('credential demo');
    const cache = join(folder, '.slipway/credentials');
    const file = join(cache, readdirSync(cache)[0]);
    writeFileSync(file, readFileSync(file, 'utf8').slice(0, 20));
    expect((await cli('credential demo')).status).toBe(0);
    expect(signings()).toHaveLength(3);
  });
});

test('a plan from a stack of the first release is refused, since it would hide changes', async () => {
  const plan = { changes: [], monthlyCostUsd: 0, cost: [], problems: [], unchecked: [], notes: [] };
  serve({ 'POST /clusters/demo/plan': [200, plan] });
  const { status, json } = await cli('plan -f - --detailed-exitcode --json', { input: SPEC });
  expect([status, json.error.code]).toEqual([2, 'StackOutdated']);
});
