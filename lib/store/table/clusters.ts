import { setTimeout as delay } from 'node:timers/promises';
import { BatchGetCommand, PutCommand, QueryCommand } from '@aws-sdk/lib-dynamodb';
import { unless } from '../../aws/errors';
import { openedCluster, storedCluster } from './cluster-format';
import type { ClusterRecord } from './records';
import { clusterKey, LIST_INDEX, LISTED, LISTED_AS_DELETED, type Listing } from './schema';
import { type Changes, changes, getItem, type Page, type PageRequest, table, tableName, updateItem } from './table';

/** The most that one BatchGetItem takes. */
const MAX_PAGE = 100;

export type ClusterEntry = Pick<ClusterRecord, 'name' | 'id'>;

/** The newest cluster of this name, even if it has been deleted. One that has an `expiresAt` has no spec. */
export async function getLastCluster(name: string): Promise<ClusterRecord | undefined> {
  const item = await getItem<Record<string, unknown>>(clusterKey(name));
  return item && openedCluster(item);
}

export async function getCluster(name: string): Promise<ClusterRecord | undefined> {
  const cluster = await getLastCluster(name);
  return cluster?.phase === 'deleted' ? undefined : cluster;
}

/** Whether a deleted cluster's spec can still be read. */
export function isKept({ phase, expiresAt, keptUntil }: ClusterRecord): boolean {
  return phase === 'deleted' && !expiresAt && (!keptUntil || Date.parse(keptUntil) > Date.now());
}

/** The last cluster of this name, if it has been deleted and its spec is kept. */
export async function getDeletedCluster(name: string): Promise<ClusterRecord | undefined> {
  const cluster = await getLastCluster(name);
  return cluster && isKept(cluster) ? cluster : undefined;
}

/** By name. The index may lag a moment behind the table. */
export async function listEntries(
  { limit, after }: PageRequest = {},
  listing: Listing = LISTED,
): Promise<Page<ClusterEntry>> {
  const reply = await table().send(
    new QueryCommand({
      TableName: tableName(),
      IndexName: LIST_INDEX.name,
      KeyConditionExpression: after ? 'listed = :listed AND #name > :after' : 'listed = :listed',
      ExpressionAttributeNames: after ? { '#name': 'name' } : undefined,
      ExpressionAttributeValues: { ':listed': listing, ':after': after || undefined },
      Limit: limit,
    }),
  );
  const items = (reply.Items ?? []).map(({ name, id }) => ({ name, id }));
  return { items, next: reply.LastEvaluatedKey?.name };
}

export async function allEntries(listing: Listing = LISTED): Promise<ClusterEntry[]> {
  const entries: ClusterEntry[] = [];
  let after: string | undefined;
  do {
    const page = await listEntries({ after }, listing);
    entries.push(...page.items);
    after = page.next;
  } while (after);
  return entries;
}

/** In the order of the names, of which there may be a hundred. Without `unreadable`, one bad record throws. */
export async function getLastClusters(
  names: string[],
  unreadable?: (name: string, error: unknown) => void,
): Promise<ClusterRecord[]> {
  const found = new Map<string, ClusterRecord>();
  let keys: Record<string, unknown>[] = names.map((name) => ({ ...clusterKey(name) }));
  for (let attempt = 0; keys.length > 0; attempt++) {
    if (attempt > 0) await delay(Math.random() * Math.min(1_000, 50 * 2 ** attempt));
    const reply = await table().send(
      new BatchGetCommand({ RequestItems: { [tableName()]: { Keys: keys, ConsistentRead: true } } }),
    );
    for (const item of reply.Responses?.[tableName()] ?? []) {
      try {
        found.set(item.name, openedCluster(item));
      } catch (error) {
        if (!unreadable) throw error;
        unreadable(item.name, error);
      }
    }
    keys = reply.UnprocessedKeys?.[tableName()]?.Keys ?? [];
  }
  return names.flatMap((name) => found.get(name) ?? []);
}

/** As `getLastClusters`, without the deleted ones. */
export async function getClusters(...query: Parameters<typeof getLastClusters>): Promise<ClusterRecord[]> {
  return (await getLastClusters(...query)).filter(({ phase }) => phase !== 'deleted');
}

export async function listClusters({ limit = MAX_PAGE, after }: PageRequest = {}): Promise<Page<ClusterRecord>> {
  const { items, next } = await listEntries({ limit: Math.min(limit, MAX_PAGE), after });
  return { items: await getClusters(items.map(({ name }) => name)), next };
}

export async function listDeletedClusters({ limit = MAX_PAGE, after }: PageRequest = {}): Promise<Page<ClusterRecord>> {
  const { items, next } = await listEntries({ limit: Math.min(limit, MAX_PAGE), after }, LISTED_AS_DELETED);
  return { items: (await getLastClusters(items.map(({ name }) => name))).filter(isKept), next };
}

export function clusterItem(cluster: ClusterRecord): Record<string, unknown> {
  return { ...storedCluster(cluster), ...clusterKey(cluster.name), listed: LISTED };
}

/** Adds a record where the table has none of that name. */
export async function addCluster(cluster: ClusterRecord): Promise<boolean> {
  const put = new PutCommand({
    TableName: tableName(),
    Item: clusterItem(cluster),
    ConditionExpression: 'attribute_not_exists(pk)',
  });
  return (await unless(table().send(put), 'ConditionalCheckFailed')) !== undefined;
}

/** Writes only if no operation holds the lease, or has held it since the record was read. */
export function updateIdleCluster(cluster: ClusterRecord, fields: Partial<ClusterRecord>): Promise<boolean> {
  const list: Changes = changes(storedCluster(fields));
  return updateItem(clusterKey(cluster.name), list, {
    expression: '#leaseNumber = :number AND attribute_not_exists(#leaseHolder)',
    values: { ':number': cluster.leaseNumber },
  });
}
