// Each cluster's folder of backups, and the marker in it that says whose it is and when it expires.
import { paginateListObjectsV2 } from '@aws-sdk/client-s3';
import { CHANGES_SUFFIX } from '../../protocol/changes';
import { backupsPrefix, keys } from '../../protocol/layout';
import type { BackupStore } from '../../protocol/reports';
import { clusterIdPattern } from '../../spec/names';
import { seconds } from '../../spec/values/durations';
import type { ClusterRecord } from '../table/records';
import type { Bucket, Listed } from './bucket';

/** The ids of the clusters that have a folder, or of those among them that start so. */
export async function backupFolders(bucket: Bucket, start = ''): Promise<string[]> {
  const listing = { Bucket: bucket.name, Prefix: backupsPrefix(start).slice(0, -1), Delimiter: '/' };
  const ids: string[] = [];
  for await (const page of paginateListObjectsV2({ client: bucket.client }, listing)) {
    ids.push(...(page.CommonPrefixes ?? []).flatMap(({ Prefix }) => Prefix?.split('/').at(-2) ?? []));
  }
  return ids;
}

/** A cluster's marker and the files of its backups, without the pieces of its changes, which are far more. */
export function listBackupFiles(bucket: Bucket, clusterId: string, startAfter?: string): Promise<Listed[]> {
  return bucket.list(backupsPrefix(clusterId), startAfter, CHANGES_SUFFIX);
}

/** A damaged marker counts as none, which expires nothing. */
export async function readMarker(bucket: Bucket, clusterId: string): Promise<BackupStore | undefined> {
  try {
    return (await bucket.readJson<BackupStore | null>(keys.backupStore(clusterId))) ?? undefined;
  } catch (error) {
    if (error instanceof SyntaxError) return undefined;
    throw error;
  }
}

/** The markers of all clusters that have had this name. The bucket knows them even when the table does not. */
export async function markersOf(bucket: Bucket, name: string): Promise<BackupStore[]> {
  const ids = await backupFolders(bucket, clusterIdPattern(name).replace(/\?+$/, ''));
  const markers = await Promise.all(ids.map((id) => readMarker(bucket, id)));
  return ids.flatMap((clusterId, index) => {
    const marker = markers[index];
    return marker?.clusterName === name ? [{ ...marker, clusterId }] : [];
  });
}

export async function writeMarker(
  bucket: Bucket,
  { id, name }: Pick<ClusterRecord, 'id' | 'name'>,
  keepUntil?: string,
): Promise<void> {
  const marker: BackupStore = { formatVersion: 1, clusterId: id, clusterName: name, keepUntil };
  await bucket.writeJson(keys.backupStore(id), marker);
}

/** When what is kept from now on expires. */
export function keepUntilOf({ spec }: Pick<ClusterRecord, 'spec'>, from: Date = new Date()): string {
  return new Date(from.getTime() + seconds(spec.backup.keepAfterDelete) * 1000).toISOString();
}

/** Hands the folder to the sweep, and gives the time at which that removes it. */
export async function startExpiry(
  bucket: Bucket,
  cluster: Pick<ClusterRecord, 'id' | 'name' | 'spec'>,
): Promise<string> {
  const keepUntil = keepUntilOf(cluster);
  await writeMarker(bucket, cluster, keepUntil);
  return keepUntil;
}

/** When the listed folder expires. A marker speaks only for the backups that were there when it was written. */
export async function expiryOf(bucket: Bucket, clusterId: string, listed: Listed[]): Promise<string | undefined> {
  const marker = listed.find(({ key }) => key === keys.backupStore(clusterId));
  if (!marker || listed.some(({ modifiedAt }) => modifiedAt > marker.modifiedAt)) return undefined;
  return (await readMarker(bucket, clusterId))?.keepUntil;
}

/** The marker goes last, and only once it is seen to be alone, so that a try that was cut off is found again. */
export async function removeBackups(bucket: Bucket, clusterId: string): Promise<void> {
  const marker = keys.backupStore(clusterId);
  for await (const page of bucket.pages(backupsPrefix(clusterId))) {
    await bucket.remove(page.map(({ key }) => key).filter((key) => key !== marker));
  }
  const [left, ...more] = await bucket.list(backupsPrefix(clusterId));
  if (left?.key === marker && more.length === 0) await bucket.remove([marker]);
}
