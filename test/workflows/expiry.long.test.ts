// What deletes and plans leave behind expires, and nothing that is in use does. On modelled machines.
import { backupsPrefix, keys } from '../../lib/protocol/layout';
import { clusterKey } from '../../lib/store/table/schema';
import { type Fleet, startFleet } from '../support/fleet';
import { expectForgotten, type Keeping, keeping, named, withFiles } from '../support/keeping';
import { apply, ended, http, purge, specOf, start, succeed, until } from '../support/workflows';

jest.setTimeout(300_000);

let fleet: Fleet;
let kept: Keeping;

beforeAll(async () => {
  fleet = await startFleet({ timeScale: 10 });
  kept = keeping(fleet);
});
afterAll(() => fleet?.stop());

const createWithFiles = async (name: string, rest = {}) =>
  kept.create(name, { ...withFiles(await kept.upload(name, 'a file')), ...rest });

async function endKeeping(id: string) {
  const marker = await fleet.read(keys.backupStore(id));
  expect(marker).toHaveProperty('keepUntil');
  await fleet.write(keys.backupStore(id), { ...marker, keepUntil: new Date(Date.now() - 1000).toISOString() });
}

const sweep = async () => expect((await fleet.sweep()).problems).toEqual([]);

test.concurrent("a purge leaves only history that expires, and the name's next cluster inherits no expiry", async () => {
  await createWithFiles('reused');
  await purge(fleet, 'reused');
  await expectForgotten(kept, 'reused');
  const { leaseNumber } = await kept.record('reused');

  const id = await kept.create('reused');
  await sweep();
  const own = (await kept.items('reused')).filter((item) => [item.id, item.clusterId].includes(id));
  expect(own.map(({ expiresAt }) => expiresAt)).toEqual([undefined, undefined]);
  expect((await kept.record('reused')).leaseNumber).toBe(leaseNumber + 1);
});

test.concurrent("a deleted cluster's spec and uploads go with its backups, and its volumes can still be purged", async () => {
  const id = await createWithFiles('lapsed');
  const volume = await kept.claim(id);
  await kept.retain(volume);
  await kept.remove('lapsed');
  await sweep();
  expect(await kept.record('lapsed')).toHaveProperty('spec');

  await endKeeping(id);
  await sweep();
  await expectForgotten(kept, 'lapsed');
  expect(await kept.existing(volume)).toEqual([volume]);
  await purge(fleet, 'lapsed');
  expect(await kept.existing(volume)).toEqual([]);
});

test.concurrent('the spec of a cluster without backups expires too', async () => {
  await createWithFiles('bare', { backup: { enabled: false, keepAfterDelete: '1s' } });
  await kept.remove('bare');
  await until(async () => sweep().then(async () => (await kept.record('bare')).expiresAt), 20);
  await expectForgotten(kept, 'bare');
});

test.concurrent('backups that are switched off after a restore expire, as do those that a later restore adds', async () => {
  const id = await kept.create('restored');
  const [backup] = await kept.backups('restored');
  await succeed(fleet, 'POST', '/clusters/restored/restore', { backup });
  const off = named('restored', { backup: { enabled: false } });
  await apply(fleet, 'restored', off);
  expect(await fleet.read(keys.backupStore(id))).toHaveProperty('keepUntil');
  await succeed(fleet, 'POST', '/clusters/restored/restore', { backup });
  await sweep();

  await endKeeping(id);
  await sweep();
  expect(await fleet.list(backupsPrefix(id))).toEqual([]);
  await apply(fleet, 'restored', off);
  expect(await kept.phase('restored')).toBe('ready');
});

test.concurrent('a record that the first release deleted is found, and expires', async () => {
  const id = await createWithFiles('elder', { backup: { keepAfterDelete: '1s' } });
  const record = await kept.record('elder');
  await kept.remove('elder');
  const { listed: _listed, validation: _validation, ...rest } = record;
  const Item = { ...rest, phase: 'deleted', state: {}, leaseNumber: record.leaseNumber + 1 };
  await fleet.aws.s3.deleteObjects({
    Bucket: fleet.stack.bucket,
    Delete: { Objects: [keys.backupStore(id), ...(await kept.objects('elder'))].map((Key) => ({ Key })) },
  });
  await fleet.table.put({ TableName: fleet.stack.table, Item });
  await until(async () => sweep().then(async () => (await kept.record('elder')).expiresAt), 20);
  await expectForgotten(kept, 'elder');
});

test.concurrent('a backup outlasts its time for as long as an unfinished create needs it', async () => {
  const id = await kept.create('source');
  await kept.remove('source');
  const [backup] = await kept.backups('source');
  const refused = named('heir', { controlPlane: { instanceType: 't3.nano' } });
  const first = await start(fleet, 'POST', `/clusters?fromBackup=${backup}`, specOf('heir', refused));
  expect((await ended(fleet, first)).status).toBe('failed');
  await endKeeping(id);
  await sweep();
  expect(await kept.backups('source')).toContain(backup);

  await apply(fleet, 'heir', named('heir'));
  await sweep();
  await expectForgotten(kept, 'source');
});

test('old uploads expire, unless a cluster lives or a kept spec names them', async () => {
  await Promise.all([createWithFiles('living'), createWithFiles('recent').then(() => kept.remove('recent'))]);
  const uploads = async () => (await fleet.list('uploads/')).filter((key) => /living|recent|sketched/.test(key));
  const needed = await uploads();
  for (const name of ['sketched', 'recent']) await kept.upload(name, 'only planned');
  await sweep();
  expect(await uploads()).toHaveLength(needed.length + 2);

  const year = new Date().getUTCFullYear();
  const replace = [`<LastModified>${year}`, `<LastModified>${year - 1}`];
  await fleet.faults([
    { service: 's3', action: 'ListObjectsV2', containing: 'uploads', when: 'altered', replace },
    { service: 'dynamodb', action: 'Query', containing: 'IndexName', caller: 'Slipway-sweep', when: 'empty' },
  ]);
  await sweep();
  await fleet.faults([]);
  expect(await uploads()).toEqual(needed);
});

test('backups that were switched on again outlast their old expiry, whatever the index says', async () => {
  const id = await kept.create('indexed');
  const marker = await fleet.read(keys.backupStore(id));
  await fleet.write(keys.backupStore(id), { ...marker, keepUntil: new Date(0).toISOString() });
  const Key = clusterKey('indexed');
  await fleet.table.update({ TableName: fleet.stack.table, Key, UpdateExpression: 'REMOVE listed' });
  await sweep();
  expect(await kept.backups('indexed')).not.toEqual([]);

  await kept.remove('indexed');
  await sweep();
  const [last] = await kept.backups('indexed');
  await succeed(fleet, 'PUT', `/clusters/indexed?fromBackup=${last}`, specOf('indexed', named('indexed')));
  expect((await http(fleet, 'GET', '/clusters/indexed')).body.phase).toBe('ready');
});
