import { basename } from 'node:path';
import { keys } from '../../protocol/layout';
import { clusterIdPattern } from '../../spec/names';
import { stackSettings } from '../../stack-settings';
import { storedCluster } from '../table/cluster-format';
import type { ClusterRecord } from '../table/records';
import { Bucket } from './bucket';

export function copyOf({ busy: _busy, busyStages: _busyStages, ...record }: ClusterRecord): object {
  return storedCluster(record);
}

/** Keeps the copy from which `recover` rebuilds a lost table. */
export async function copyRecord(record: ClusterRecord): Promise<void> {
  await new Bucket(stackSettings().bucket).writeJson(keys.record(record.id), copyOf(record));
}

export async function removeRecordCopy(clusterId: string): Promise<void> {
  await new Bucket(stackSettings().bucket).remove([keys.record(clusterId)]);
}

/** The ids of the clusters of this name that have a copy, and so have not been deleted. */
export async function copiedRecordIds(name: string): Promise<string[]> {
  const pattern = keys.record(clusterIdPattern(name));
  const listed = await new Bucket(stackSettings().bucket).list(pattern.slice(0, pattern.indexOf('?')));
  return listed.filter(({ key }) => key.length === pattern.length).map(({ key }) => basename(key, '.json'));
}
