import { log } from '../../log';
import { clusterIdOfBackup, isBackupId } from '../../protocol/layout';
import { chunks } from '../../resources/shared/pages';
import { allEntries, getClusters } from '../../store/table/clusters';
import { getOperation } from '../../store/table/operations';
import type { ClusterRecord } from '../../store/table/records';

/** The backups that a cluster's create or restore has been given, and may not have copied yet. */
async function awaitedBy({ name, seedBackup, leaseHolder }: ClusterRecord): Promise<string[]> {
  const running = leaseHolder ? await getOperation(name, leaseHolder) : undefined;
  return [seedBackup, running?.options.backup].flatMap((reference) => reference ?? []);
}

/** The ids of the clusters whose backups, or copies of them, a create or a restore still needs. It reads every cluster's record. */
export async function foldersInUse(): Promise<Set<string>> {
  const unreadable = (cluster: string, error: unknown): void =>
    log.error('The record could not be read', { cluster, error });
  // Listed twice, so that one short answer of the index costs no backup.
  const names = new Set([...(await allEntries()), ...(await allEntries())].map(({ name }) => name));
  const references: string[] = [];
  for (const some of chunks([...names], 100)) {
    references.push(...(await Promise.all((await getClusters(some, unreadable)).map(awaitedBy))).flat());
  }
  const ids = references.map((reference) => reference.replace(/\/(manifest\.json)?$/, '').replace(/^.*\//, ''));
  return new Set(ids.filter(isBackupId).map(clusterIdOfBackup));
}
