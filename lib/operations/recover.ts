// Rebuilds a lost table from the copies of records in the bucket, and from the tags on resources.

import type { Permission } from '../aws/permission';
import { messageOf } from '../failure';
import { keys } from '../protocol/layout';
import type { LeaseMark } from '../protocol/machine-config';
import { wantedResources } from '../resources';
import { listBucket, onObjects } from '../resources/identity/permissions';
import { readContextOf } from '../resources/shared/blueprint';
import { ofResources } from '../resources/shared/permissions';
import type { StackSettings } from '../stack-settings';
import { stackSettings } from '../stack-settings';
import { Bucket } from '../store/bucket/bucket';
import { openedCluster } from '../store/table/cluster-format';
import { addCluster, allEntries, getLastCluster } from '../store/table/clusters';
import { type ClusterRecord, isPassing } from '../store/table/records';
import { onTable } from '../store/table/table';

/** One request must end within API Gateway's 29 seconds. */
const BUDGET_MILLISECONDS = 15_000;

export interface Recovery {
  recovered: string[];
  skipped: { id: string; reason: string }[];
  /** There was no time for the rest: ask again. */
  more: boolean;
}

/** The copy of a cluster that was in mid-operation may lack its last ids. */
async function adoptByTag(record: ClusterRecord): Promise<void> {
  const context = readContextOf(record);
  const listings = await Promise.all(wantedResources.map((resource) => resource.observe(context)));
  for (const { key, id } of listings.flat()) {
    if (key && !record.state[key]?.id) record.state[key] = { ...record.state[key], id };
  }
}

async function recoverOne(bucket: Bucket, id: string): Promise<string | undefined> {
  const copy = await bucket.readJson<Record<string, unknown>>(keys.record(id));
  if (!copy) return undefined;
  const { leaseHolder, ...record } = openedCluster(copy);
  const other = await getLastCluster(record.name);
  if (other?.id === id) return undefined;
  if (other) throw new Error(`the table has another cluster named ${record.name}`);

  // Members refuse commands whose lease is older than the last that they were told of.
  const mark = await bucket.readJson<LeaseMark>(keys.lease(id));
  record.leaseNumber = Math.max(record.leaseNumber, mark?.number ?? 0) + 1;
  // A drill holds the lease too, but changes nothing.
  if (leaseHolder && isPassing(record.phase)) {
    record.phase = 'failed';
    if (record.resolved) await adoptByTag(record);
  }
  await addCluster(record);
  return record.name;
}

/** It never replaces a record that the table has. */
export async function recoverClusters(): Promise<Recovery> {
  const began = Date.now();
  const bucket = new Bucket(stackSettings().bucket);
  const prefix = keys.record('').replace(/\.json$/, '');
  const known = new Set((await allEntries()).map(({ id }) => id));
  const ids = (await bucket.list(prefix)).map(({ key }) => key.slice(prefix.length).replace(/\.json$/, ''));
  const recovery: Recovery = { recovered: [], skipped: [], more: false };
  for (const id of ids.filter((each) => !known.has(each))) {
    if (Date.now() - began > BUDGET_MILLISECONDS) return { ...recovery, more: true };
    try {
      const name = await recoverOne(bucket, id);
      if (name) recovery.recovered.push(name);
    } catch (error) {
      recovery.skipped.push({ id, reason: messageOf(error) });
    }
  }
  return recovery;
}

export function recoverPermissions(stack: StackSettings): Permission[] {
  return [
    listBucket(stack),
    onObjects(stack, 'GetObject', keys.record('*'), keys.lease('*')),
    onTable(stack, 'GetItem', 'PutItem', 'Query'),
    ...ofResources(stack, wantedResources, 'observe'),
  ];
}
