// Drills and retention, as a member's schedule and its commands run them. Reading a backup back is a stand-in.
import { damaged } from '../../lib/agent/backup/damage';
import { drill } from '../../lib/agent/backup/drill';
import { runDueBackups } from '../../lib/agent/backup/schedule';
import { listBackups } from '../../lib/agent/base/stored-backups';
import { keys, newBackupId } from '../../lib/protocol/layout';
import { seed } from './fixtures';
import { MemoryBucket, memberOn } from './memory';

const id = seed.clusterId;
const HOUR = 3600;
const [oldest, old, newest] = [50, 30, 0].map((hours) => newBackupId(id, new Date(Date.now() - hours * HOUR * 1000)));
const settings = { generation: 1, backup: { everySeconds: HOUR, keepSeconds: 24 * HOUR, drillEverySeconds: HOUR } };

let bucket;
let machine;
const kept = async () => (await listBackups(machine)).map((backup) => backup.id);
const report = () => bucket.readJson(keys.drill(id));

beforeEach(async () => {
  bucket = new MemoryBucket();
  machine = { ...memberOn(bucket), isCurrent: async () => true, readBack: jest.fn().mockResolvedValue(7) };
  await bucket.writeJson(keys.settings(id), settings);
  for (const each of [oldest, old, newest]) await bucket.writeJson(keys.backup(each, 'manifest.json'), { id: each });
});

describe('retention', () => {
  test('removes what has expired once a drill has passed', async () => {
    await runDueBackups(machine);
    expect(await kept()).toEqual([newest]);
  });

  test('spares the backup of a restore that began during the drill', async () => {
    machine.readBack.mockImplementation(() =>
      bucket.writeJson(keys.settings(id), { ...settings, generation: 2, restoreFrom: { backupId: oldest } }),
    );
    await runDueBackups(machine);
    expect(await kept()).toEqual([oldest, newest]);
  });

  test('removes nothing while a restore has stopped the members, and not yet named its backup', async () => {
    await bucket.writeJson(keys.settings(id), { ...settings, stoppedForRestore: true });
    await runDueBackups(machine);
    expect(await kept()).toEqual([oldest, old, newest]);
  });

  test('spares an old backup that is still being copied here', async () => {
    const arriving = newBackupId(id, new Date(0));
    await bucket.write(keys.backup(arriving, 'snapshot.db.gz'), 'copied');
    await runDueBackups(machine);
    expect(await kept()).toEqual([arriving, newest]);
  });

  test("removes nothing while the drill's report is missing", async () => {
    const read = bucket.read.bind(bucket);
    bucket.read = async (key) => (key === keys.drill(id) ? undefined : read(key));
    await runDueBackups(machine);
    expect(await kept()).toEqual([oldest, old, newest]);
  });
});

describe('a drill', () => {
  test('that fails on schedule, for whatever cause, is stored and stops retention', async () => {
    machine.readBack.mockRejectedValue(new Error('Checksum mismatch'));
    await runDueBackups(machine);
    expect(await report()).toMatchObject({ backupId: newest, ok: false, error: { message: 'Checksum mismatch' } });
    expect(await kept()).toEqual([oldest, old, newest]);
  });

  test('that fails on an older backup is stored, until one passes', async () => {
    machine.readBack.mockRejectedValueOnce(damaged(old, 'it is cut short.'));
    await drill(machine, { backupId: old });
    expect(await report()).toMatchObject({ backupId: old, ok: false });
    await drill(machine, {});
    expect(await report()).toMatchObject({ backupId: newest, ok: true });
  });

  test('that passes an older backup does not hide that the newest failed', async () => {
    machine.readBack.mockRejectedValueOnce(new Error('no space left'));
    await expect(drill(machine, {})).rejects.toThrow('no space left');
    expect(await drill(machine, { backupId: old })).toMatchObject({ ok: true });
    expect(await report()).toMatchObject({ backupId: newest, ok: false });
  });

  test('of a backup that expires under it finds no damage', async () => {
    machine.readBack.mockImplementation(async () => {
      await bucket.remove([keys.backup(old, 'manifest.json')]);
      throw damaged(old, 'its snapshot is missing.');
    });
    await expect(drill(machine, { backupId: old })).rejects.toMatchObject({ code: 'BackupNotFound' });
    expect(await report()).toBeUndefined();
  });
});
