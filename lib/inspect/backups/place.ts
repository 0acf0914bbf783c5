// Where a cluster's backups and changes lie: its folder in the stack's bucket, or a copy's.
import { CHANGES_SUFFIX, changesFolder } from '../../protocol/changes';
import { backupsPrefix, clusterIdOfBackup } from '../../protocol/layout';
import { stackSettings } from '../../stack-settings';
import { type BackupFolder, backupFolders } from '../../store/bucket/backup-damage';
import { Bucket, type Listed } from '../../store/bucket/bucket';
import type { PieceFolder } from '../../store/bucket/pieces';
import { findBackup } from './find';

export interface BackupPlace {
  bucket: Bucket;
  /** Empty, or with its last slash. A copy's may hold other clusters' backups too. */
  root: string;
  clusterId: string;
}

export function ownPlace(clusterId: string): BackupPlace {
  return { bucket: new Bucket(stackSettings().bucket), root: backupsPrefix(clusterId), clusterId };
}

/** By the id or the URL of any backup in it. */
export async function placeOfBackup(reference: string): Promise<BackupPlace> {
  const { bucket, folder, manifest } = await findBackup(reference);
  return { bucket, root: folder.replace(/[^/]*\/$/, ''), clusterId: clusterIdOfBackup(manifest.id) };
}

export function piecesAt({ bucket, root, clusterId }: BackupPlace): PieceFolder {
  return { bucket, folder: changesFolder(root, clusterId) };
}

/** The id of the backup whose file this is. */
export const backupIdAt = ({ root }: BackupPlace, key: string): string => key.slice(root.length).split('/')[0] ?? '';

/** The files of its backups, oldest first. */
export async function filesAt(place: BackupPlace): Promise<Listed[]> {
  const { bucket, root, clusterId } = place;
  const listed = await bucket.list(root + clusterId, undefined, CHANGES_SUFFIX);
  const isOwn = (id: string): boolean => id !== clusterId && clusterIdOfBackup(id) === clusterId;
  return listed.filter(({ key }) => isOwn(backupIdAt(place, key)));
}

/** Newest first. */
export async function backupsAt(place: BackupPlace): Promise<BackupFolder[]> {
  return backupFolders(await filesAt(place));
}
