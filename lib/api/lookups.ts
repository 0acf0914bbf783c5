// What an answer about one cluster looks up beyond its record. A list of clusters does none of this.

import { Refusal } from '../failure';
import { listBackups } from '../inspect/backups/find';
import { restorableSpan } from '../inspect/backups/span';
import { requireCluster } from '../inspect/record/refusal';
import { log } from '../log';
import { getLastCluster } from '../store/table/clusters';
import type { ClusterRecord } from '../store/table/records';

/** As `requireCluster`, but of a create that was rolled back it says where the cause is. */
export async function findCluster(name: string): Promise<ClusterRecord> {
  const last = await getLastCluster(name);
  if (last && last.phase !== 'deleted') return last;
  if (!last?.lastFailure) return requireCluster(name);
  const { operation, error } = last.lastFailure;
  const message = `There is no cluster named ${name}. Its create failed, and was rolled back: ${error.message}`;
  throw new Refusal(404, 'NoSuchCluster', message, `See \`slipway diagnose ${name} --operation ${operation}\`.`);
}

/** From the bucket, for when no member has told of one. Nothing if there is none, or the bucket does not answer. */
export async function newestBackupTime({ id, spec, resolved }: ClusterRecord): Promise<string | undefined> {
  if (!spec.backup.enabled || !resolved) return undefined;
  try {
    return (await listBackups(id, { limit: 1 })).items[0]?.takenAt;
  } catch (error) {
    log.warn('The backups could not be listed', { error });
    return undefined;
  }
}

/** Nothing if the bucket does not answer, which must not keep anyone from reading the cluster. */
export function restorableOf(record: ClusterRecord): ReturnType<typeof restorableSpan> {
  return restorableSpan(record).catch((error: unknown) => void log.warn('The restorable span is not known', { error }));
}
