// A cluster's record as the table and the bucket store it, and back.
import { type Lifecycle, type LifecyclePart, STORED_KEYS } from './lifecycle';
import type { ClusterRecord } from './records';
import { opened } from './table';

const PARTS = Object.entries(STORED_KEYS) as [LifecyclePart, string][];

export function openedCluster(item: Record<string, unknown>): ClusterRecord {
  const record = opened<ClusterRecord>(item);
  const state = { ...record.state };
  const lifecycle: Lifecycle = {};
  for (const [part, key] of PARTS.filter(([, stored]) => stored in state)) {
    Object.assign(lifecycle, { [part]: state[key] });
    delete state[key];
  }
  return { ...record, state, lifecycle };
}

/** A record, or changes to one. Changes that replace `state` replace `lifecycle` with it. */
export function storedCluster({ lifecycle = {}, ...fields }: Partial<ClusterRecord>): Record<string, unknown> {
  if (!fields.state) return fields;
  const parts = PARTS.flatMap(([part, key]) => (lifecycle[part] ? [[key, lifecycle[part]]] : []));
  return { ...fields, state: { ...fields.state, ...Object.fromEntries(parts) } };
}
