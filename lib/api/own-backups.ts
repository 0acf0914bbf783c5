// A backup holds a cluster's Secrets and keys. IAM sees only a request's path, so a route under /clusters/{name} must
// reach no backup but those of that name, or a caller who is limited to ci-* could restore production into ci-copy.

import { Refusal } from '../failure';
import { findBackup, listBackups } from '../inspect/backups/find';
import { clusterIdOfBackup, isBackupId } from '../protocol/layout';
import type { BackupManifest } from '../protocol/reports';
import { stackSettings } from '../stack-settings';
import { markersOf } from '../store/bucket/backup-folders';
import { Bucket } from '../store/bucket/bucket';
import { getLastCluster } from '../store/table/clusters';
import type { Page, PageRequest } from '../store/table/table';
import { MAX_PAGE_SIZE } from './limits';

export async function requireOwnBackup(name: string, reference: string): Promise<void> {
  if (isBackupId(reference) && clusterIdOfBackup(reference) === (await getLastCluster(name))?.id) return;
  if ((await findBackup(reference)).manifest.clusterName === name) return;
  const hint = "`slipway create --from-backup` takes another cluster's backup, if the caller may POST /clusters.";
  throw new Refusal(403, 'ForeignBackup', `${reference} is not a backup of a cluster named ${name}.`, hint);
}

/** The clusters of this name that have a folder of backups. */
export async function clusterIdsWithBackups(name: string): Promise<string[]> {
  return (await markersOf(new Bucket(stackSettings().bucket), name)).map(({ clusterId }) => clusterId);
}

/** The end of a backup's id, which sorts by time across clusters. */
export const timeOfBackup = ({ id }: BackupManifest): string => id.slice(clusterIdOfBackup(id).length + 1);

/** Newest first. `after` is a `timeOfBackup`. */
export async function mergedBackups(
  clusterIds: string[],
  { limit = MAX_PAGE_SIZE, after }: PageRequest,
): Promise<Page<BackupManifest>> {
  const pages = await Promise.all(clusterIds.map((id) => listBackups(id, { limit, after: after && `${id}-${after}` })));
  const all = pages.flatMap(({ items }) => items).sort((a, b) => (timeOfBackup(a) < timeOfBackup(b) ? 1 : -1));
  const items = all.slice(0, limit);
  const last = items.at(-1);
  const more = all.length > limit || pages.some(({ next }) => next);
  return { items, next: more && last ? timeOfBackup(last) : undefined };
}
