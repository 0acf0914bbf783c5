import { createHash, createHmac } from 'node:crypto';
import { join } from 'node:path';
import { build } from 'esbuild';
import { SlipwayClient } from '../../lib/client';
import { operationOf, problem, startStubApi } from '../support/stub-api';

let api;
let client;
beforeEach(async () => {
  api = await startStubApi();
  client = new SlipwayClient({ apiUrl: `${api.url}/`, credentials: 'unsigned', attempts: 3, pollMilliseconds: 1 });
});
afterEach(() => api.stop());

const inTurn =
  (...answers) =>
  () =>
    answers.shift();

/** Signature Version 4, worked out from the request as it arrived. */
function signatureOf({ route, target, headers, body }, secret) {
  const [, scope, names] = /Credential=\w+\/(\S+), SignedHeaders=(\S+),/.exec(headers.authorization);
  const sha256 = (text) => createHash('sha256').update(text).digest('hex');
  const escaped = (text) =>
    encodeURIComponent(text).replace(/[!'()*]/g, (mark) => `%${mark.charCodeAt(0).toString(16).toUpperCase()}`);
  const url = new URL(target, 'http://stub');
  const canonical = [
    route.split(' ')[0],
    url.pathname.split('/').map(escaped).join('/'),
    [...url.searchParams]
      .map((pair) => pair.map(escaped).join('='))
      .sort()
      .join('&'),
    names
      .split(';')
      .map((name) => `${name}:${headers[name]}\n`)
      .join(''),
    names,
    sha256(body),
  ].join('\n');
  const toSign = ['AWS4-HMAC-SHA256', headers['x-amz-date'], scope, sha256(canonical)].join('\n');
  const hmac = (key, text) => createHmac('sha256', key).update(text).digest();
  return [...scope.split('/'), toSign].reduce(hmac, `AWS4${secret}`).toString('hex');
}

test('signs the path, query, headers and body that it sends', async () => {
  const credentials = { accessKeyId: 'AKID', secretAccessKey: 'secret', sessionToken: 'token' };
  api.answer = () => [202, operationOf()];
  const signing = new SlipwayClient({ apiUrl: api.url, region: 'eu-west-1', credentials });
  await signing.create('a.b', { metadata: { name: 'a.b' }, note: 'é' }, { fromBackup: "s3://b/it's a+b/" });

  const [request] = api.requests;
  expect(request.query).toEqual({ fromBackup: "s3://b/it's a+b/" });
  expect(request.headers).toMatchObject({ 'x-amz-security-token': 'token', 'if-none-match': '*' });
  expect(request.headers.authorization).toContain('/eu-west-1/execute-api/aws4_request');
  expect(request.headers.authorization).toContain(`Signature=${signatureOf(request, 'secret')}`);
});

test('repeats a request after a lost reply and throttling, with one idempotency key', async () => {
  api.answer = inTurn(undefined, [429, { message: 'Too Many Requests' }], [202, operationOf()], [202, operationOf()]);
  expect((await client.delete('demo')).id).toBe('op-1');
  await client.delete('demo');
  const keys = api.requests.map(({ headers }) => headers['idempotency-key']);
  expect(keys.map((key) => keys.indexOf(key))).toEqual([0, 0, 0, 3]);
});

test('gives up after its attempts, and never repeats a refusal', async () => {
  api.answer = () => [502, '<html>Bad Gateway</html>'];
  await expect(client.get('demo')).rejects.toMatchObject({ status: 502, transient: true });
  expect(api.requests).toHaveLength(3);

  const errors = [{ path: 'spec.region', message: 'is another' }];
  api.answer = () => problem(400, 'InvalidSpec', 'Refused.', { errors });
  await expect(client.apply('demo', 'metadata: {name: demo}')).rejects.toMatchObject({ code: 'InvalidSpec', errors });
  expect(api.requests).toHaveLength(4);
});

test.each([
  [500, 'INTEGRATION_FAILURE'],
  [504, 'INTEGRATION_FAILURE'],
  [500, 'API_CONFIGURATION_ERROR'],
])('outlasts its attempts while Lambda has no room for the request: %s %s', async (status, title) => {
  const busy = [status, { title, detail: 'Internal server error' }];
  api.answer = inTurn(busy, busy, [202, operationOf()]);
  const impatient = new SlipwayClient({ apiUrl: api.url, credentials: 'unsigned', attempts: 1 });
  expect((await impatient.delete('demo')).id).toBe('op-1');
});

test('follows an operation through an outage', async () => {
  api.answer = inTurn([503, {}], [200, operationOf()], undefined, [200, operationOf({ status: 'succeeded' })]);
  const impatient = new SlipwayClient({ apiUrl: api.url, credentials: 'unsigned', attempts: 1, pollMilliseconds: 1 });
  expect((await impatient.follow(operationOf())).status).toBe('succeeded');
});

test('reads every page, past an empty one', async () => {
  const pages = { first: { items: [1], nextToken: 'a' }, a: { items: [], nextToken: 'b' }, b: { items: [2] } };
  api.answer = ({ query }) => [200, pages[query.nextToken ?? 'first']];
  expect(await client.list()).toEqual([1, 2]);
});

test.each(['', '.', '..'])('the name "%s" cannot reach another route', async (name) => {
  await expect(client.delete(name)).rejects.toMatchObject({ status: 400 });
  expect(api.requests).toEqual([]);
});

test("another cluster's backup goes by POST /clusters, and a limited caller is told why that failed", async () => {
  const foreign = problem(403, 'ForeignBackup');
  api.answer = inTurn(foreign, [202, operationOf()], foreign, [403, { Message: 'not authorized' }]);
  await client.create('ci-1', {}, { fromBackup: 'prod' });
  expect(api.requests.map(({ route }) => route)).toEqual(['PUT /clusters/ci-1', 'POST /clusters']);
  await expect(client.create('ci-1', {}, { fromBackup: 'prod' })).rejects.toMatchObject({ code: 'ForeignBackup' });
});

test.each([
  ['cannot be asked', [problem(409, 'NoMember', 'None is up.')]],
  [
    'fail to answer',
    [
      [202, { id: 'c', status: 'running' }],
      [200, { id: 'c', status: 'failed', error: { message: 'None is up.' } }],
    ],
  ],
])('validate still answers when the members %s', async (_, answers) => {
  api.answer = inTurn(...answers, [200, { valid: false }]);
  const reasons = [];
  expect(await client.validate('demo', (reason) => reasons.push(reason))).toEqual({ valid: false });
  expect(reasons).toEqual(['None is up.']);
});

test('validate waits for the status only as long as it is told to', async () => {
  api.answer = ({ route }) => [200, route.endsWith('/validation') ? { valid: true } : { id: 'a', status: 'running' }];
  const reasons = [];
  expect(await client.validate('demo', (reason) => reasons.push(reason), 50)).toEqual({ valid: true });
  expect(reasons).toEqual(['No member answered in time.']);
});

test('loads no AWS service client', async () => {
  const entryPoints = [join(__dirname, '../../lib/client/index.ts')];
  const options = { entryPoints, bundle: true, packages: 'external', platform: 'node', metafile: true, write: false };
  const [{ imports }] = Object.values((await build(options)).metafile.outputs);
  expect(
    imports
      .map(({ path }) => path)
      .filter((path) => !path.startsWith('node:'))
      .sort(),
  ).toEqual(['@aws-crypto/sha256-js', '@aws-sdk/credential-provider-node', '@smithy/signature-v4']);
});
