// The API and the CLI against the deployed stack, with modelled machines. The tests share one cluster.

import { createHash } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { contracts } from '../../lib/api/contracts';
import { MAX_UPLOAD_BYTES } from '../../lib/api/limits';
import { problem } from '../../lib/api/schemas';
import { SlipwayClient } from '../../lib/client';
import { LIMITS } from '../../lib/spec/values/limits';
import { startCloud } from '../support/cloud';
import { sharedSetUp, step } from '../support/story';

const CALLER = 'arn:aws:iam::123456789012:user/local';
const sha256 = (text) => createHash('sha256').update(text).digest('hex');
const specOf = (name, spec = {}) => JSON.stringify({ metadata: { name }, spec });

let cloud;
let client;
let file;
let firstPlan;
let creation;
const setUp = sharedSetUp(
  async () => {
    cloud = await startCloud({ timeScale: 20 });
    client = new SlipwayClient({ apiUrl: cloud.apiUrl, credentials: 'unsigned', pollMilliseconds: 100 });
    file = join(cloud.home, 'prod.yaml');
    writeFileSync(join(cloud.home, 'web.yaml'), 'apiVersion: v1\nkind: Namespace\nmetadata: {name: web}\n');
    writeFileSync(file, specOf('prod', { addons: [{ name: 'web', manifest: 'web.yaml' }] }));
    firstPlan = await cli('plan', '-f', file);
    creation = await cloud.cli('create', '-f', file, '--json');
  },
  () => cloud?.stop(),
  1_200_000,
);

async function http(route, body?, headers = {}) {
  const [method, path] = route.split(' ');
  const reply = await fetch(client.apiUrl + path, { method, body, headers });
  const answer = await reply.json();
  if (!reply.ok) {
    expect(reply.headers.get('content-type')).toBe('application/problem+json');
    expect(problem.parse(answer).status).toBe(reply.status);
  }
  return { status: reply.status, answer };
}

async function cli(...args) {
  const run = await cloud.cli(...args, '--json');
  if (run.status !== 0) throw new Error(`slipway ${args.join(' ')} exited ${run.status}:\n${run.stderr}${run.stdout}`);
  return run.json();
}

/** The answer has all that the OpenAPI document promises, and nothing more. */
const expectContract = (route, answer) => expect(contracts[route].answer.parse(answer)).toEqual(answer);

describe('a bad request starts nothing', () => {
  const addon = (manifest) => ({ addons: [{ name: 'a', manifest }] });
  const values = Array.from({ length: LIMITS.depth }).reduce((inner) => ({ inner }), 1);
  const deepChart = { name: 'a', chart: { repo: 'https://example.com', name: 'a', version: '1.0.0', values } };
  afterAll(async () => expect((await client.list()).map(({ name }) => name)).toEqual(['prod']));

  test.each([
    ['POST /clusters', 'metadata: {name: a}\nspec:\n  netwrok: {}', { path: 'spec.netwrok', line: 3 }],
    ['POST /clusters', Buffer.from('\ufeffmetadata: {name: A}', 'utf16le'), { path: 'metadata.name' }],
    ['POST /clusters', '', { message: expect.stringContaining('empty') }],
    [
      'POST /clusters',
      specOf('a', { region: 'eu-west-1' }),
      { message: expect.stringMatching(/eu-west-1.*us-east-1/) },
    ],
    ['POST /clusters', specOf('a', addon('/etc/passwd')), { message: expect.stringContaining('local file') }],
    ['POST /clusters', specOf('a', addon(`upload://${sha256('x')}`)), { path: 'spec.addons[0].manifest' }],
    ['POST /clusters', specOf('a', { addons: [deepChart] }), { message: expect.stringContaining('nested deeper') }],
    ['PUT /clusters/ci-1', specOf('prod'), { path: 'metadata.name' }],
    ['POST /clusters/ci-1/plan', specOf('prod'), { path: 'metadata.name' }],
    ['GET /clusters/ci-1%2F..%2Fprod', undefined, { path: 'name' }],
    ['GET /clusters?limit=0', undefined, { path: 'limit' }],
    ['DELETE /clusters/a?purge=maybe', undefined, { path: 'purge' }],
    ['DELETE /clusters/a?prge=true', undefined, { message: expect.stringContaining('prge') }],
    ['POST /clusters/a/roll', '{"grup": "default"}', { message: expect.stringContaining('grup') }],
  ])('%s (%#)', async (route, body, error) => {
    expect(await http(route, body)).toMatchObject({ status: 400, answer: { errors: [error] } });
  });

  test.each([
    ['POST /clusters', 413, '#'.repeat(300_000)],
    ['GET /clusters?nextToken=%00', 400, undefined],
    ['POST /clusters/a/restore', 400, '{'],
    [`PUT /clusters/a/uploads/${sha256('x')}`, 400, '{"content": "eQ=="}'],
    ...['', '/operations', '/operations/1', '/validation', '/backups'].map((path) => [
      `GET /clusters/a${path}`,
      404,
      undefined,
    ]),
    ['DELETE /clusters/a', 404, undefined],
  ])('%s is %d', async (route, status, body) => {
    expect((await http(route, body)).status).toBe(status);
  });

  test('the largest upload allowed gets through API Gateway and Lambda', async () => {
    const content = Buffer.alloc(MAX_UPLOAD_BYTES, 'x');
    expect(await client.upload('b', content)).toBe(`upload://${sha256(content)}`);
  });

  test("one name's uploads are not another's", async () => {
    const reference = await client.upload('b', Buffer.from('kind: Secret'));
    expect((await http('PUT /clusters/a', specOf('a', addon(reference)))).status).toBe(400);
  });
});

test('plan lists what would be made, with its cost', () => {
  expectContract('planCluster', firstPlan);
  expect(firstPlan.changes).toContainEqual(expect.objectContaining({ action: 'create', key: 'vpc' }));
  expect(firstPlan.monthlyCostUsd).toBeGreaterThan(0);
});

test('create follows its operation to the end, and says what is modelled', async () => {
  expect(creation.stderr).toContain('machines are modelled');
  expect(creation.json()).toMatchObject({ kind: 'create', status: 'succeeded', requestedBy: { arn: CALLER } });
  expectContract('getOperation', creation.json());
  const [{ arn, consoleUrl }] = creation.json().executions;
  expect(consoleUrl).toContain(arn);
  expect(creation.json().tasks).toContainEqual(expect.objectContaining({ key: 'vpc', endSeconds: expect.any(Number) }));

  const cluster = await cli('get', 'prod');
  expectContract('getCluster', cluster);
  expect(cluster).toMatchObject({ phase: 'ready', endpoint: expect.stringMatching(/^https:/) });
  expect(await cli('list')).toMatchObject([{ id: cluster.id }]);
});

test('a name that is taken is refused', async () => {
  expect((await http('POST /clusters', specOf('prod'))).status).toBe(409);
  expect((await cloud.cli('create', '-f', file)).status).toBe(2);
});

test("validate prints kOps' two tables", async () => {
  const { status, stdout, stderr } = await cloud.cli('validate', 'prod', '--wait', '1m');
  expect(stdout).toMatch(/INSTANCE GROUPS\nNAME +ROLE +MACHINETYPE +MIN +MAX +SUBNETS\n/);
  expect(stdout).toMatch(/NODE STATUS\nNAME +ROLE +READY\n(\S+ +\S+ +True\n){3}\n/);
  expect(stderr).not.toContain('last published status');
  expect(status).toBe(0);
  expectContract('getValidation', await client.validate('prod'));
});

test('the other reads keep their contracts', async () => {
  const params = { name: 'prod' };
  for (const route of ['getInfo', 'getConnection', 'listMachines', 'listBackups', 'listOperations']) {
    expectContract(route, await client.call(route, { params }));
  }
  const { id } = await client.get('prod');
  expect(JSON.stringify(await cli('iam-policy', '-f', file, '--role', 'worker'))).toContain(id);
  expect((await cli('plan', '-f', file)).changes).toEqual([]);
  expect(await cli('sweep')).toMatchObject({ clusters: 1, invalid: [] });
  expect(await cli('recover')).toMatchObject({ recovered: [] });
});

test('backups are listed newest first, page by page', async () => {
  const { id } = await cli('backup', 'prod');
  const all = await cli('backups', 'prod');
  expect(all[0].id).toBe(id);
  const first = await http('GET /clusters/prod/backups?limit=1');
  const rest = await http(`GET /clusters/prod/backups?nextToken=${first.answer.nextToken}`);
  expect([...first.answer.items, ...rest.answer.items]).toEqual(all);
});

test("no route under /clusters/ci-* reaches another cluster's backup", async () => {
  const [{ id }] = await client.backups('prod');
  const refusal = { status: 403, answer: { code: 'ForeignBackup' } };
  expect(await http(`PUT /clusters/ci-1?fromBackup=${id}`, specOf('ci-1'))).toMatchObject(refusal);
  expect(await http('POST /clusters/ci-1/restore', JSON.stringify({ backup: id }))).toMatchObject(refusal);
  expect(await http('POST /clusters/ci-1/drill', JSON.stringify({ backup: id }))).toMatchObject(refusal);
});

test('undeploy is refused while clusters exist', async () => {
  const run = await cloud.cli('undeploy', '--json');
  expect([run.status, run.json().error.code]).toEqual([2, 'ClustersExist']);
});

test('a second cluster is posted twice and cancelled, and is all that is listed once the first is deleted', async () => {
  setUp.useUp();
  await step('the same Idempotency-Key gives the same operation, which can be cancelled', async () => {
    const post = (spec) => http('POST /clusters', specOf('other', spec), { 'Idempotency-Key': 'one' });
    const { status, answer } = await post({});
    expect(status).toBe(202);
    expect(await post({})).toMatchObject({ status: 202, answer: { id: answer.id } });
    expect((await post({ tags: { a: 'b' } })).status).toBe(409);
    expect((await http('PUT /clusters/other', specOf('other'))).answer.code).toBe('OperationRunning');
    expect(await cli('cancel', 'other')).toMatchObject({ id: answer.id, status: 'cancelled' });

    const first = await http('GET /clusters?limit=1');
    const second = await http(`GET /clusters?limit=1&nextToken=${first.answer.nextToken}`);
    expect([first, second].map((page) => page.answer.items[0].name)).toEqual(['other', 'prod']);
    expect((await cloud.cli('validate', 'other', '--json')).status).toBe(1);
  });

  await step('a deleted cluster is gone, but for its operations and backups', async () => {
    expect(await cli('delete', 'prod', '--yes')).toMatchObject({ kind: 'delete', status: 'succeeded' });
    expect((await cli('list')).map(({ name }) => name)).toEqual(['other']);
    expect((await http('GET /clusters/prod')).status).toBe(404);
    expect((await cli('operations', 'prod')).map(({ kind }) => kind)).toEqual(['delete', 'create']);
    expect(await cli('backups', 'prod')).not.toEqual([]);
    expect(await cli('delete', 'prod', '--yes', '--if-exists')).toBeNull();
  });
}, 720_000);
