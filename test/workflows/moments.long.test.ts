// Restores to a time, on modelled machines. Each test has a cluster of its own.
import { setTimeout as delay } from 'node:timers/promises';
import { pieceOf } from '../../lib/protocol/changes';
import { readData } from '../../local-cloud/machines/modelled/data';
import { aws, belongingTo, cloud, LONG, small } from '../support/failures';
import { streaming } from '../support/moments';
import { clusterNow, ended, http, purge, start, succeed, until } from '../support/workflows';

jest.setTimeout(LONG);

const THREE = { controlPlane: { count: 3 } };
const FIRST = ['after', 'before'];
const nearestIn = ({ detail, message = detail }) => /nearest time that works is (\S+Z)/.exec(message)[1];

async function failuresOf(cluster, name: string) {
  const { id } = await start(cloud, 'POST', `/clusters/${name}/status`);
  await until(async () => (await cluster.get(`/commands/${id}`)).status === 'succeeded');
  return (await cluster.get('/validation')).failures;
}

async function created(name: string, query: object) {
  await succeed(cloud, 'POST', `/clusters?${new URLSearchParams({ ...query })}`, small(name));
  return Object.keys(await readData(aws.ssm, (await clusterNow(cloud, name)).id)).sort();
}

test.concurrent('a restore starts a new chain, both stay restorable, and a purge leaves neither', async () => {
  const cluster = await streaming('chains', THREE);
  const [first, second] = [await cluster.stored('one'), await cluster.stored('two')];
  expect((await cloud.cli('get', 'chains')).stdout).toMatch(/Restorable +from \S+Z to \S+Z/);
  expect(await cloud.cli('restore', 'chains', '--at', first)).toMatchObject({
    status: 2,
    stderr: expect.stringMatching(`Volumes and load balancers do not go back.*\n.*\n.*after ${first}`),
  });

  const idle = await cluster.moment();
  expect(await cluster.restoreTo(first)).toEqual([...FIRST, 'one']);
  const third = await cluster.stored('three');
  expect(await cluster.restoreTo(second)).toEqual([...FIRST, 'one', 'two']);
  expect((await cloud.cli('restore', 'chains', '--at', idle, '--yes')).status).toBe(0);
  expect(await cluster.keys()).toEqual([...FIRST, 'one', 'two']);
  expect(await cluster.restoreTo(third)).toEqual([...FIRST, 'one', 'three']);
  expect(await cluster.restoreTo((await cluster.get('')).restorable.from)).toEqual([]);
  await purge(cloud, 'chains');
  expect(await belongingTo(cluster.id)).toEqual({});
});

test.concurrent('one member stores, and another takes over with the changes and their times', async () => {
  const cluster = await streaming('relay', THREE);
  await cluster.stored('one');
  await delay(10_000);
  const pieces = (await cluster.pieces()).map(pieceOf);
  expect(pieces.slice(1).map(({ after }) => after)).toEqual(pieces.slice(0, -1).map(({ through }) => through));

  await cluster.write('unsaved');
  const between = await cluster.moment();
  await cluster.write('later');
  const { instanceId } = (await cluster.get('/machines')).items.find(({ group }) => group === 'control-plane-1');
  await aws.ec2.terminateInstances({ InstanceIds: [instanceId] });
  await cluster.stored('last');
  expect(await cluster.restoreTo(between)).toEqual([...FIRST, 'one', 'unsaved']);
});

test.concurrent('a time outside the span, past a gap or past a damaged piece is refused, and nothing is touched', async () => {
  const cluster = await streaming('refusals');
  const times = [await cluster.stored('one'), await cluster.stored('two'), await cluster.stored('three')];
  const members = await cluster.members();
  const { from, to } = (await cluster.get('')).restorable;
  const refusal = async (at: string) => {
    const { status, body } = await cluster.askFor(at);
    expect([status, body.code]).toEqual([409, 'TimeNotRestorable']);
    return body;
  };
  expect(nearestIn(await refusal('2020-01-01T00:00:00Z')) <= from).toBe(true);
  expect(nearestIn(await refusal('2099-01-01T00:00:00Z')) >= to).toBe(true);
  expect(JSON.stringify((await cluster.askFor('2027-01-01T00:00:00')).body)).toContain('no time zone');

  const [Bucket, Key] = [cloud.stack.bucket, (await cluster.pieces()).at(-2)];
  await aws.s3.putObject({ Bucket, Key, Body: 'damaged' });
  const { status, error, steps } = await ended(cloud, (await cluster.askFor(times[2])).body);
  expect([status, error.code, steps.length]).toEqual(['failed', 'TimeNotRestorable', 1]);
  expect(error.message).toContain(`${Key} is damaged`);
  expect([await cluster.members(), await cluster.keys()]).toEqual([members, [...FIRST, 'one', 'three', 'two']]);

  await aws.s3.deleteObject({ Bucket, Key });
  const nearest = nearestIn(await refusal(times[1]));
  // The members take a backup by themselves, from which the present can be restored again.
  await until(async () => (await cluster.get('')).restorable.to > times[2], 120);
  expect(await cluster.restoreTo(nearestIn(error) < nearest ? nearestIn(error) : times[0])).toEqual([...FIRST, 'one']);
});

test.concurrent('a new cluster starts at a time, from the stack after a delete, and from a copy after a purge', async () => {
  await aws.s3.createBucket({ Bucket: 'moment-copies' });
  const cluster = await streaming('source', { backup: { copyTo: 's3://moment-copies/etcd' } });
  const at = await cluster.stored('one');
  await cluster.stored('two');
  expect((await http(cloud, 'POST', `/clusters?at=${at}`, small('nameless'))).body.code).toBe('NoBackupNamed');

  const idle = await delay(3_000).then(cluster.moment);
  await delay(4_000);
  await succeed(cloud, 'DELETE', '/clusters/source');
  expect(await created('heir', { fromBackup: cluster.backup, at })).toEqual([...FIRST, 'one']);
  await purge(cloud, 'source');
  const fromBackup = `s3://moment-copies/etcd/${cluster.backup}`;
  expect(await created('copied', { fromBackup, at })).toEqual([...FIRST, 'one']);
  expect(await created('idle', { fromBackup, at: idle })).toEqual([...FIRST, 'one', 'two']);
  expect(await created('newest', { fromBackup, at: 'latest' })).toEqual([...FIRST, 'one', 'two']);
});

test.concurrent('a drill replays the changes, and a damaged piece fails it until the members have taken a backup', async () => {
  const cluster = await streaming('drilled');
  await cluster.stored('one');
  const drill = async () => ended(cloud, await start(cloud, 'POST', '/clusters/drilled/drill', {}));
  expect((await drill()).notes).toContainEqual(expect.stringMatching(/2 changes replayed, all 3 keys/));

  await aws.s3.putObject({ Bucket: cloud.stack.bucket, Key: (await cluster.pieces()).at(-1), Body: 'damaged' });
  expect((await drill()).error).toMatchObject({ code: 'DrillFailed', message: expect.stringContaining('is damaged') });
  await until(async () => (await cluster.get('/validation')).valid, 180);
  expect(await cluster.restoreTo('latest')).toEqual([...FIRST, 'one']);
});

test.concurrent('a stream that has stalled fails validation with its cause, and catches up with no gap', async () => {
  const cluster = await streaming('stalled');
  await cluster.stored('one');
  const keys = { Bucket: cloud.stack.bucket, Key: `clusters/${cluster.id}/control-plane/pki.json` };
  const Body = await (await aws.s3.getObject(keys)).Body.transformToString();
  await aws.s3.deleteObject(keys);
  await cluster.write('held');
  const during = await cluster.moment();
  await cluster.write('later');
  await delay(65_000);
  expect(await failuresOf(cluster, 'stalled')).toContainEqual({
    kind: 'Backup',
    name: 'stream',
    message: expect.stringMatching(/stalled.*Could not store.*keys are missing/),
  });
  expect((await cluster.get('')).restorable.to < during).toBe(true);

  await aws.s3.putObject({ ...keys, Body, ServerSideEncryption: 'aws:kms', SSEKMSKeyId: cloud.stack.keyArn });
  await until(async () => (await failuresOf(cluster, 'stalled')).length === 0, 60);
  expect(await cluster.restoreTo(during)).toEqual([...FIRST, 'held', 'one']);
});

test.concurrent('a copy that fails is a failure too, holds up no piece, and is made up for by the next machine', async () => {
  const Bucket = 'closed-copies';
  await aws.s3.createBucket({ Bucket });
  const cluster = await streaming('uncopied', { backup: { copyTo: `s3://${Bucket}` } });
  const aside = async (Key: string) => {
    const Body = await (await aws.s3.getObject({ Bucket, Key })).Body.transformToByteArray();
    await aws.s3.deleteObject({ Bucket, Key });
    return { Bucket, Key, Body };
  };
  await cluster.stored('first');
  await delay(3_000);
  const objects = await Promise.all((await cluster.keysUnder('', Bucket)).map(aside));
  await aws.s3.deleteBucket({ Bucket });
  const at = await cluster.stored('one');
  await cluster.stored('two');
  expect(await failuresOf(cluster, 'uncopied')).toMatchObject([{ kind: 'Backup', name: 'stream-copy' }]);
  const [member] = await cluster.members();
  await aws.ec2.terminateInstances({ InstanceIds: [member] });
  await aws.s3.createBucket({ Bucket });
  for (const object of objects) await aws.s3.putObject(object);
  await until(async () => (await cluster.members()).some((id) => id !== member));
  await until(async () => (await failuresOf(cluster, 'uncopied')).length === 0, 120);
  expect(await cluster.restoreTo(at, { backup: `s3://closed-copies/${cluster.backup}` })).toEqual([
    ...FIRST,
    'first',
    'one',
  ]);
});

test.concurrent('with `continuous: false` nothing is streamed, and it is switched on and off in place', async () => {
  const cluster = await streaming('plain', { backup: { continuous: false } });
  const members = await cluster.members();
  await delay(15_000);
  expect([await cluster.pieces(), (await cluster.get('')).restorable]).toEqual([[], undefined]);
  expect((await cluster.askFor(await cluster.moment())).body.detail).toContain('no changes were streamed');

  await cluster.apply({ backup: { continuous: true } });
  await until(async () => (await cluster.get('')).restorable, 120);
  const at = await cluster.stored('one');
  await cluster.apply({ backup: { continuous: false } });
  const pieces = await cluster.pieces();
  await cluster.write('unstreamed');
  await delay(15_000);
  expect([await cluster.pieces(), await cluster.members()]).toEqual([pieces, members]);
  expect(await cluster.restoreTo(at)).toEqual([...FIRST, 'one']);
});

test.concurrent('retention removes old changes here and in the copy, and what it keeps can be restored', async () => {
  const Bucket = 'expiring-copies';
  await aws.s3.createBucket({ Bucket });
  const theirs = ['etcd/notes.txt', 'etcd/other-abcd1234-20200101T000000000Z/manifest.json'];
  for (const Key of theirs) await aws.s3.putObject({ Bucket, Key, Body: '{}' });
  const backup = { every: '5s', drillEvery: '5s', keep: '40s', copyTo: `s3://${Bucket}/etcd`, keepCopies: '70s' };
  const cluster = await streaming('brief', { backup });
  await cluster.stored('one');
  const oldest = await until(async () => (await cluster.pieces())[0]);
  const inCopy = async () => (await cluster.keysUnder('etcd/', Bucket)).map((key) => key.split('/').at(-1));
  await until(async () => !(await cluster.pieces()).includes(oldest), 120);
  expect(await inCopy()).toContain(oldest.split('/').at(-1));

  await until(async () => {
    await cloud.cli('sweep');
    return !(await inCopy()).includes(oldest.split('/').at(-1));
  }, 180);
  expect(await cluster.keysUnder('etcd/', Bucket)).toEqual(expect.arrayContaining(theirs));
  const at = await cluster.stored('two');
  await cluster.write('three');
  expect(await cluster.restoreTo(at)).toEqual([...FIRST, 'one', 'two']);
  const [{ id }] = (await cluster.get('/backups')).items;
  expect(await cluster.restoreTo(at, { backup: `s3://${Bucket}/etcd/${id}` })).toEqual([...FIRST, 'one', 'two']);
});
