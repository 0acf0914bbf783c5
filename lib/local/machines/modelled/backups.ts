// Backups of a modelled cluster. They have a real backup's files, but the snapshot is JSON that no etcd reads.
import { gunzipSync, gzipSync } from 'node:zlib';
import { expiredBackups } from '../../../agent/backup/schedule';
import { backupsIn, type StoredBackup } from '../../../agent/backup/store';
import { causeOf, NotReady } from '../../../agent/errors';
import { Failure } from '../../../failure';
import { sha256 } from '../../../sha256';
import { Bucket, type PutOptions } from '../../../store/bucket/bucket';
import { backupsPrefix, keys, newBackupId } from '../../../store/bucket/layout';
import type { BackupManifest, DrillReport } from '../../../store/bucket/reports';
import { type Contents, emptyContents, type ModelledCluster } from './cluster';
import { now, type Self } from './world';

type BackupFile = Parameters<typeof keys.backup>[1];

function keysIn({ nodes, addons, data, volumeIds }: Contents): number {
  return [Object.keys(nodes), Object.values(addons).flat(), Object.keys(data), volumeIds].flat().length;
}

async function listBackups({ bucket, config }: Self): Promise<StoredBackup[]> {
  return backupsIn(await bucket.list(backupsPrefix(config.cluster.id)));
}

export async function newestBackup(self: Self): Promise<{ id: string; takenAt: string } | undefined> {
  const newest = (await listBackups(self)).findLast(({ complete }) => complete);
  return newest && { id: newest.id, takenAt: newest.takenAt };
}

export async function takeSnapshot(self: Self, { contents }: ModelledCluster): Promise<BackupManifest> {
  const { id: clusterId, name: clusterName, kubernetesVersion, podCidr, serviceCidr } = self.config.cluster;
  const { keyArn, backup } = await self.settings();
  const pki = await self.bucket.read(keys.pki(clusterId));
  if (!pki) throw new NotReady("The cluster's PKI is not in the bucket.");
  const takenAt = new Date();
  const snapshot = gzipSync(JSON.stringify({ modelled: true, ...contents }));
  const manifest: BackupManifest = {
    formatVersion: 1,
    id: newBackupId(clusterId, takenAt),
    clusterId,
    clusterName,
    takenAt: takenAt.toISOString(),
    bytes: snapshot.length,
    sha256: sha256(snapshot),
    revision: contents.revision,
    totalKeys: keysIn(contents),
    kubernetesVersion,
    etcdVersion: 'modelled',
    podCidr,
    serviceCidr,
  };
  const store = async (bucket: Bucket, keyOf: (file: BackupFile) => string, options?: PutOptions): Promise<void> => {
    await bucket.write(keyOf('snapshot.db.gz'), snapshot, options);
    await bucket.write(keyOf('pki.json'), pki.body, options);
    self.power.throwIfAborted();
    await bucket.writeJson(keyOf('manifest.json'), manifest);
  };
  await store(self.bucket, (file) => keys.backup(manifest.id, file), { keyArn });
  const [other, ...folders] = backup?.copyTo?.slice('s3://'.length).split('/').filter(Boolean) ?? [];
  if (other) await store(new Bucket(other, self.bucket.client), (file) => [...folders, manifest.id, file].join('/'));
  return manifest;
}

export async function readSnapshot({ bucket }: Self, backupId: string): Promise<Contents> {
  const hint = 'Choose another from `slipway backups`.';
  const manifest = await bucket.readJson<BackupManifest>(keys.backup(backupId, 'manifest.json'));
  const snapshot = await bucket.read(keys.backup(backupId, 'snapshot.db.gz'));
  if (!manifest || !snapshot) throw new Failure('BackupNotFound', `The backup ${backupId} does not exist.`, hint);
  if (sha256(snapshot.body) !== manifest.sha256) {
    throw new Failure('BackupDamaged', `The snapshot of ${backupId} does not match its checksum.`, hint);
  }
  if (manifest.etcdVersion !== 'modelled') {
    const message = `The backup ${backupId} is of a real etcd, which modelled machines cannot read.`;
    throw new Failure('BackupIncompatible', message, 'Use `--machines process`.');
  }
  return { ...emptyContents(), ...JSON.parse(gunzipSync(snapshot.body).toString()) };
}

export async function drill(self: Self, wanted?: string): Promise<DrillReport> {
  const newest = (await newestBackup(self))?.id;
  const backupId = wanted ?? newest;
  if (!backupId) throw new Failure('BackupNotFound', 'There is no backup to drill.', 'Run `slipway backup` first.');
  const ranAt = now();
  const outcome = await readSnapshot(self, backupId).then(
    (contents) => ({ ok: true, keysRead: keysIn(contents) }),
    (error) => {
      if (!(error instanceof Failure) || error.code !== 'BackupDamaged') throw error;
      return { ok: false, error: causeOf(error, error.code) };
    },
  );
  const seconds = (Date.now() - Date.parse(ranAt)) / 1000;
  const report: DrillReport = { formatVersion: 1, backupId, ranAt, seconds, ...outcome };
  if (backupId === newest) await self.bucket.writeJson(keys.drill(self.config.cluster.id), report);
  return report;
}

/** Takes a snapshot and runs a drill if they are due, and removes old backups but never the newest. */
export async function keepBackupSchedule(self: Self, cluster: ModelledCluster): Promise<void> {
  const { backup, restoreFrom } = await self.settings();
  if (!backup) return;
  const isDue = (last: string | undefined, seconds: number): boolean =>
    !last || Date.now() - Date.parse(last) >= seconds * 1000;
  const lastDrill = (): Promise<DrillReport | undefined> => self.bucket.readJson(keys.drill(self.config.cluster.id));
  const snapshotDue = isDue((await newestBackup(self))?.takenAt, backup.everySeconds);
  if (snapshotDue) await takeSnapshot(self, cluster);
  const last = await lastDrill();
  if (isDue(last?.ranAt, backup.drillEverySeconds) || (snapshotDue && !last?.ok)) await drill(self);
  const expired = expiredBackups(await listBackups(self), backup.keepSeconds, await lastDrill(), new Date());
  await self.bucket.remove(expired.filter(({ id }) => id !== restoreFrom?.backupId).flatMap((one) => one.keys));
}
