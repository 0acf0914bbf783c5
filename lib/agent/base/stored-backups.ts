import { Failure } from '../../failure';
import { changesFolder } from '../../protocol/changes';
import { backupsPrefix, isBackupId, keys, newBackupId, timeOfBackupId } from '../../protocol/layout';
import type { BackupManifest } from '../../protocol/reports';
import { listBackupFiles } from '../../store/bucket/backup-folders';
import type { Listed } from '../../store/bucket/bucket';
import type { PieceFolder } from '../../store/bucket/pieces';
import { parseRecord } from '../../store/bucket/records';
import type { MachineContext } from './context';

export interface StoredBackup {
  id: string;
  takenAt: string;
  /** Of its newest object. A backup that was copied here is older than that. */
  writtenAt: string;
  /** It has its manifest. */
  complete: boolean;
  keys: string[];
}

export const isOlder = (time: string, seconds: number, now: Date): boolean =>
  now.getTime() - Date.parse(time) >= seconds * 1000;

/** Oldest first. */
export function backupsIn(objects: Pick<Listed, 'key' | 'modifiedAt'>[]): StoredBackup[] {
  const found = new Map<string, StoredBackup>();
  for (const { key, modifiedAt } of objects) {
    const [id = '', file] = key.split('/').slice(-2);
    if (!isBackupId(id)) continue;
    const takenAt = timeOfBackupId(id);
    const backup = found.get(id) ?? { id, takenAt, writtenAt: takenAt, complete: false, keys: [] };
    backup.keys.push(key);
    if (modifiedAt > new Date(backup.writtenAt)) backup.writtenAt = modifiedAt.toISOString();
    backup.complete ||= file === 'manifest.json';
    found.set(id, backup);
  }
  return [...found.values()].sort((a, b) => a.takenAt.localeCompare(b.takenAt));
}

export async function listBackups({ bucket, config }: MachineContext, since?: Date): Promise<StoredBackup[]> {
  const prefix = backupsPrefix(config.cluster.id);
  return backupsIn(
    await listBackupFiles(bucket, config.cluster.id, since && `${prefix}${newBackupId(config.cluster.id, since)}`),
  );
}

/** Asked every minute, so it first looks only where the schedule says that one should be. */
export async function newestBackup(
  agent: MachineContext,
  everySeconds = 3600,
): Promise<{ id: string; takenAt: string } | undefined> {
  const newest = async (since?: Date): Promise<StoredBackup | undefined> =>
    (await listBackups(agent, since)).findLast(({ complete }) => complete);
  const found = (await newest(new Date(Date.now() - 2 * everySeconds * 1000))) ?? (await newest());
  return found && { id: found.id, takenAt: found.takenAt };
}

export async function readManifest({ bucket }: MachineContext, backupId: string): Promise<BackupManifest> {
  const stored = isBackupId(backupId) ? await bucket.read(keys.backup(backupId, 'manifest.json')) : undefined;
  const manifest = stored && parseRecord<BackupManifest>(stored.body);
  if (manifest) return manifest;
  if (stored) {
    const message = `Backup ${backupId} cannot be restored: its manifest cannot be read.`;
    throw new Failure('BackupDamaged', message, 'Choose another from `slipway backups`.');
  }
  throw new Failure('BackupNotFound', `There is no backup ${backupId}.`, 'List them with `slipway backups`.');
}

export function ownPieces({ bucket, config: { cluster } }: MachineContext): PieceFolder {
  return { bucket, folder: changesFolder(backupsPrefix(cluster.id), cluster.id) };
}
