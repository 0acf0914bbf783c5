// The table's keys. Everything of one cluster name shares a partition, so that its history outlives the cluster.

export const PARTITION_KEY = 'pk';
export const SORT_KEY = 'sk';
/** Set, in epoch seconds, only on items that may vanish. */
export const EXPIRY_ATTRIBUTE = 'expiresAt';

/** A sparse index of the clusters that exist, and of the deleted ones whose spec is kept. Its keys are strings. */
export const LIST_INDEX = { name: 'clusters', partitionKey: 'listed', sortKey: 'name', attributes: ['id'] };
export const LISTED = 'CLUSTER';
export const LISTED_AS_DELETED = 'DELETED';
export type Listing = typeof LISTED | typeof LISTED_AS_DELETED;

export interface Key {
  pk: string;
  sk: string;
}

export const OPERATION_PREFIX = 'OP#';

export const clusterKey = (name: string): Key => ({ pk: `CLUSTER#${name}`, sk: 'RECORD' });
export const operationKey = (name: string, id: string): Key => ({ ...clusterKey(name), sk: OPERATION_PREFIX + id });
export const requestKey = (name: string, hash: string): Key => ({ ...clusterKey(name), sk: `REQUEST#${hash}` });
export const captureKey = (name: string, id: string): Key => ({ ...clusterKey(name), sk: `CAPTURE#${id}` });
export const ROLLOUTS = 'ROLLOUTS';
export const rolloutKey = (id: string): Key => ({ pk: ROLLOUTS, sk: id });
/** A rollout's clusters sort by wave, and then by name. */
export const turnKey = (rollout: string, wave: number, name: string): Key => ({
  pk: `ROLLOUT#${rollout}`,
  sk: `WAVE#${String(wave).padStart(2, '0')}#${name}`,
});
export const sweepKey: Key = { pk: 'SWEEP', sk: 'LOCK' };
