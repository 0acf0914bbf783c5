// A purge of a name that has no cluster. The name gets a record again for as long as the purge takes, so that it is
// leased, followed, cancelled and resumed like any other delete.

import { uploadsPrefix } from '../../protocol/layout';
import { kubernetesVolume, verdictOf } from '../../resources/kubernetes/volumes';
import { readContextOf } from '../../resources/shared/blueprint';
import { newClusterId } from '../../spec/names';
import { clusterSchema } from '../../spec/schema';
import { earlierAuditLogs } from '../../stages/shared/kept-audit-logs';
import { clustersWithKeptBackups } from '../../stages/shared/kept-backups';
import { copiedRecordIds } from '../../store/bucket/record-copy';
import { type Caller, type ClusterRecord, SCHEMA_VERSION } from '../../store/table/records';

/** Stands in where there is no spec: it was dropped, or the cluster was only planned. */
export function blankSpec(name: string): ClusterRecord['spec'] {
  return clusterSchema.parse({ metadata: { name }, spec: {} }).spec;
}

/** It has no `resolved`, so the workflow looks only for what can outlive a cluster. Its `deletedAt` says that none lives. */
function recordToPurge(name: string, caller: Caller, last?: ClusterRecord): ClusterRecord {
  const now = new Date().toISOString();
  const kept = last?.expiresAt ? undefined : last;
  return {
    schemaVersion: SCHEMA_VERSION,
    name,
    id: last?.id ?? newClusterId(name),
    phase: 'deleting',
    doomed: true,
    spec: kept?.spec ?? blankSpec(name),
    state: last?.state ?? {},
    lifecycle: last?.lifecycle ?? {},
    generation: last?.generation ?? 1,
    createdAt: last?.createdAt ?? now,
    createdBy: last?.createdBy ?? caller,
    leaseNumber: last?.leaseNumber ?? 0,
    deletedAt: last?.deletedAt ?? now,
    keptUntil: kept ? kept.keptUntil : now,
  };
}

async function hasLeftovers(record: ClusterRecord): Promise<boolean> {
  const context = { ...readContextOf(record), purge: true };
  const lists = await Promise.all([
    verdictOf(context).keptIds ?? [],
    context.bucket.list(uploadsPrefix(record.name)),
    clustersWithKeptBackups(context.bucket, record.name),
    kubernetesVolume.observe(context),
    earlierAuditLogs.observe(context),
  ]);
  return lists.some(({ length }) => length > 0);
}

/** The record under which to purge what is left of this name. Nothing if nothing is left. */
export async function leftToPurge(
  name: string,
  caller: Caller,
  last?: ClusterRecord,
): Promise<ClusterRecord | undefined> {
  // The table has lost a cluster that lives. Its uploads are in use, and `recover` needs its name to be free.
  if (!last && (await copiedRecordIds(name)).length > 0) return undefined;
  const record = recordToPurge(name, caller, last);
  return (last && !last.expiresAt) || (await hasLeftovers(record)) ? record : undefined;
}
