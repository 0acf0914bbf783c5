// Expiry, deletion protection and If-Match, through the CLI and the API. Each test has a cluster of its own.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { KMS } from '@aws-sdk/client-kms';
import { aws, cloud, LONG, small } from '../support/failures';
import { clusterNow, http, succeed } from '../support/workflows';

jest.setTimeout(LONG);

/** Runs a command that takes a spec. */
function send(command: string, name: string, spec = {}, ...flags: string[]) {
  const file = join(cloud.home, `${name}.json`);
  writeFileSync(file, JSON.stringify(small(name, spec)));
  return cloud.cli(command, '-f', file, '--json', ...flags);
}
const apply = (name: string, spec = {}, query = '') =>
  succeed(cloud, 'PUT', `/clusters/${name}${query}`, small(name, spec));
const ttlOf = async (name: string) => (await clusterNow(cloud, name)).spec.lifecycle.ttl;

test.concurrent('a ttl that has passed already is refused, by plan and by apply, from the spec and from the flag', async () => {
  await apply('aged');
  const passed = { path: 'spec.lifecycle.ttl', message: expect.stringContaining('has passed') };
  const plan = await send('plan', 'aged', { lifecycle: { ttl: '1s' } });
  expect([plan.status, plan.json().problems]).toMatchObject([2, [passed]]);
  for (const lifecycle of [{ ttl: '1s' }, { ttl: '1s', deletionProtection: true }]) {
    const reply = await http(cloud, 'PUT', '/clusters/aged', small('aged', { lifecycle }));
    expect(reply).toMatchObject({ status: 400, body: { errors: [passed] } });
  }
  const flagged = await send('apply', 'aged', {}, '--ttl', '1s');
  expect([flagged.status, flagged.json().errors]).toMatchObject([2, [passed]]);
  expect(await ttlOf('aged')).toBeNull();
});

test.concurrent('a ttl from the flag stays until a spec or the flag changes it, and one from the spec goes with its line', async () => {
  expect((await send('create', 'brief', {}, '--ttl', '8h')).status).toBe(0);
  expect((await send('apply', 'brief')).status).toBe(0);
  const { spec, createdAt, expiresAt } = await clusterNow(cloud, 'brief');
  expect([spec.lifecycle.ttl, Date.parse(expiresAt) - Date.parse(createdAt)]).toEqual(['8h', 8 * 3_600_000]);

  await apply('brief', { lifecycle: { ttl: '9h' } });
  expect(await ttlOf('brief')).toBe('9h');
  expect((await apply('brief')).notes).toContainEqual(expect.stringContaining('does not expire'));
  expect(await ttlOf('brief')).toBeNull();

  for (const [spec, query] of [
    [{ lifecycle: { ttl: null } }, ''],
    [{}, '?ttl=none'],
  ] as const) {
    await apply('brief', {}, '?ttl=1d');
    await apply('brief', spec, query);
    expect(await ttlOf('brief')).toBeNull();
  }
});

test.concurrent('protection can be lifted, and the cluster deleted, while preflight refuses its spec', async () => {
  const kms = new KMS(aws.config);
  const { Arn, KeyId } = (await kms.createKey({})).KeyMetadata;
  const controlPlane = { etcdVolume: { kmsKeyId: Arn } };
  await apply('guarded', { controlPlane, lifecycle: { deletionProtection: true } });
  await kms.scheduleKeyDeletion({ KeyId, PendingWindowInDays: 7 });

  const { notes } = await apply('guarded', { controlPlane });
  expect(notes).toContainEqual(expect.stringContaining('Nothing else was checked or touched'));
  await succeed(cloud, 'DELETE', '/clusters/guarded?purge=true');
});

test.concurrent('apply --if-match goes ahead only if the cluster is as it was planned', async () => {
  const planned = async () => (await http(cloud, 'POST', '/clusters/approved/plan', small('approved'))).body.etag;
  const absent = await planned();
  expect((await send('apply', 'approved', {}, '--if-match', absent)).status).toBe(0);
  const refused = await send('apply', 'approved', {}, '--if-match', absent);
  expect([refused.status, refused.json().error.code]).toEqual([2, 'PreconditionFailed']);

  const etag = await planned();
  expect((await fetch(`${cloud.apiUrl.replace(/\/$/, '')}/clusters/approved`)).headers.get('etag')).toBe(etag);
  await succeed(cloud, 'POST', '/clusters/approved/drill', {});
  expect(await planned()).toBe(etag);
  await succeed(cloud, 'POST', '/clusters/approved/roll', { group: 'approved' });
  const put = (tag: string) => http(cloud, 'PUT', '/clusters/approved', small('approved'), { 'if-match': tag });
  expect((await put(etag)).status).toBe(412);
  expect((await put((await planned()).replaceAll('"', ''))).status).toBe(202);
  expect((await send('apply', 'approved', {}, '--if-match', '')).status).toBe(2);
});
