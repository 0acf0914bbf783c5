// How a name's items leave the table. The spec is dropped at once; DynamoDB removes the rest, which tells only of what
// was done and when, some weeks later.

import { QueryCommand, ScanCommand } from '@aws-sdk/lib-dynamodb';
import type { Permission } from '../../aws/permission';
import type { StackSettings } from '../../stack-settings';
import { storedCluster } from './cluster-format';
import type { ClusterRecord, OperationRecord } from './records';
import {
  clusterKey,
  EXPIRY_ATTRIBUTE,
  type Key,
  LISTED_AS_DELETED,
  type Listing,
  OPERATION_PREFIX,
  operationKey,
} from './schema';
import { type Changes, changes, opened, table, tableName, updateItem } from './table';

/** Longer than an idempotency key is kept, however late DynamoDB removes that, because its replay reads the operation. */
const HISTORY_SECONDS = 35 * 86_400;
const OPERATIONS_AT_ONCE = 25;

const historyExpiry = (): number => Math.floor(Date.now() / 1000) + HISTORY_SECONDS;

/** The changes that drop a deleted cluster's spec and all that was derived from it. */
export function withoutSpec(): Partial<ClusterRecord> {
  return {
    spec: undefined,
    labels: undefined,
    resolved: undefined,
    cost: undefined,
    restoreFrom: undefined,
    seedBackup: undefined,
    seedAt: undefined,
    keptUntil: undefined,
    expiresAt: historyExpiry(),
  };
}

/** The changes to a deleted cluster's item. The index has it for as long as it has its spec. */
export function deletedItemChanges(fields: Partial<ClusterRecord>): Changes {
  const listed: Listing | undefined = fields.expiresAt ? undefined : LISTED_AS_DELETED;
  return [...changes(storedCluster(fields)), [['listed'], listed]];
}

/** False, with nothing written, if the name has been used since the record was read. */
export function updateDeletedCluster(cluster: ClusterRecord, fields: Partial<ClusterRecord>): Promise<boolean> {
  return updateItem(clusterKey(cluster.name), deletedItemChanges(fields), {
    expression: '#leaseNumber = :number AND #phase = :deleted AND attribute_exists(#spec)',
    values: { ':number': cluster.leaseNumber, ':deleted': 'deleted' },
  });
}

async function expireOperation({ cluster, id, tasks }: OperationRecord): Promise<void> {
  // A task that was cut short still has its memo, which may quote the spec.
  const bare = Object.fromEntries(Object.entries(tasks).map(([key, { memo: _memo, ...task }]) => [key, task]));
  const list: Changes = [...changes<OperationRecord>({ tasks: bare }), [[EXPIRY_ATTRIBUTE], historyExpiry()]];
  await updateItem(operationKey(cluster, id), list, { expression: 'attribute_exists(#tasks)' });
}

/**
 * Lets one page of the name's ended operations expire, up to the record's lease: those of a later cluster stay. Gives
 * the `after` of the next page, if there is one.
 */
export async function expireHistory({ name, leaseNumber }: ClusterRecord, after?: string): Promise<string | undefined> {
  const reply = await table().send(
    new QueryCommand({
      TableName: tableName(),
      KeyConditionExpression: 'pk = :pk AND begins_with(sk, :prefix)',
      FilterExpression: `attribute_not_exists(${EXPIRY_ATTRIBUTE})`,
      ExpressionAttributeValues: { ':pk': clusterKey(name).pk, ':prefix': OPERATION_PREFIX },
      ExclusiveStartKey: after ? operationKey(name, after) : undefined,
      ConsistentRead: true,
      Limit: OPERATIONS_AT_ONCE,
    }),
  );
  const operations = (reply.Items ?? []).map((item) => opened<OperationRecord>(item));
  const ended = operations.filter(({ status, lease }) => status !== 'running' && lease <= leaseNumber);
  await Promise.all(ended.map(expireOperation));
  return reply.LastEvaluatedKey?.sk.slice(OPERATION_PREFIX.length);
}

/** One page of a search of the whole table for deleted clusters that neither expire nor are in the index. */
export async function findUnlisted(after?: Key): Promise<{ names: string[]; next?: Key }> {
  const reply = await table().send(
    new ScanCommand({
      TableName: tableName(),
      FilterExpression: `phase = :deleted AND attribute_not_exists(listed) AND attribute_not_exists(${EXPIRY_ATTRIBUTE})`,
      ProjectionExpression: '#name',
      ExpressionAttributeNames: { '#name': 'name' },
      ExpressionAttributeValues: { ':deleted': 'deleted' },
      ExclusiveStartKey: after,
    }),
  );
  return { names: (reply.Items ?? []).map(({ name }) => name), next: reply.LastEvaluatedKey as Key | undefined };
}

/** `Query` for `expireHistory`, and `Scan` for `findUnlisted`. */
export function searchesTable(stack: StackSettings, call: 'Query' | 'Scan'): Permission {
  const { partition, region, accountId } = stack;
  const arn = `arn:${partition}:dynamodb:${region}:${accountId}:table/${stack.table}`;
  return { actions: [`dynamodb:${call}`], resources: [arn] };
}
