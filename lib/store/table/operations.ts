import { QueryCommand } from '@aws-sdk/lib-dynamodb';
import type { OperationRecord } from './records';
import { clusterKey, OPERATION_PREFIX, operationKey, requestKey } from './schema';
import {
  type Changes,
  changes,
  type Guard,
  getItem,
  opened,
  type Page,
  type PageRequest,
  table,
  tableName,
  updateItem,
} from './table';

/** Ties an Idempotency-Key to the operation that it started. */
export interface RequestRecord {
  schemaVersion: number;
  /** Hashes of the key, and of what was asked with it. */
  keyHash: string;
  requestHash: string;
  operationId: string;
}

export function getOperation(cluster: string, id: string): Promise<OperationRecord | undefined> {
  return getItem<OperationRecord>(operationKey(cluster, id));
}

export function getRequest(cluster: string, keyHash: string): Promise<RequestRecord | undefined> {
  return getItem<RequestRecord>(requestKey(cluster, keyHash));
}

/** Newest first, across all clusters that have had this name. */
export async function listOperations(
  cluster: string,
  { limit = 25, after }: PageRequest = {},
): Promise<Page<OperationRecord>> {
  const reply = await table().send(
    new QueryCommand({
      TableName: tableName(),
      KeyConditionExpression: 'pk = :pk AND begins_with(sk, :prefix)',
      ExpressionAttributeValues: { ':pk': clusterKey(cluster).pk, ':prefix': OPERATION_PREFIX },
      ExclusiveStartKey: after ? operationKey(cluster, after) : undefined,
      ScanIndexForward: false,
      ConsistentRead: true,
      Limit: limit,
    }),
  );
  return {
    items: (reply.Items ?? []).map((item) => opened<OperationRecord>(item)),
    next: reply.LastEvaluatedKey?.sk.slice(OPERATION_PREFIX.length),
  };
}

type Named = Pick<OperationRecord, 'cluster' | 'id' | 'executions'>;

export function asItWasRead({ executions }: Named): Guard {
  return {
    expression: '#status = :running AND size(#executions) = :count',
    values: { ':running': 'running', ':count': executions.length },
  };
}

/** False, with nothing written, once the operation has ended or has moved on to another execution. */
export function updateRunningOperation(operation: Named, fields: Partial<OperationRecord>): Promise<boolean> {
  const key = operationKey(operation.cluster, operation.id);
  return updateItem(key, changes<OperationRecord>(fields), asItWasRead(operation));
}

/** Stores one task's record at once, without the rest of the step's. */
export function saveTask(operation: OperationRecord, key: string): Promise<boolean> {
  const change: Changes = [[['tasks', key], operation.tasks[key]]];
  return updateItem(operationKey(operation.cluster, operation.id), change, asItWasRead(operation));
}

/** Hands the operation to a further execution. Gives the operation as it then stands, unless it has ended. */
export async function addExecution(
  operation: OperationRecord,
  execution: OperationRecord['executions'][number],
  fields: Partial<OperationRecord> = {},
): Promise<OperationRecord | undefined> {
  // Read again whatever the answer, because a repeat of a write whose reply was lost fails its own condition.
  await updateRunningOperation(operation, { ...fields, executions: [...operation.executions, execution] });
  const stored = await getOperation(operation.cluster, operation.id);
  return stored?.status === 'running' ? stored : undefined;
}

/** How an execution ended is known only afterwards, so this alone may change a closed operation. */
export async function saveExecutions({ cluster, id, executions }: OperationRecord): Promise<void> {
  await updateItem(operationKey(cluster, id), changes<OperationRecord>({ executions }), {
    expression: 'size(#executions) = :count AND #status <> :running',
    values: { ':count': executions.length, ':running': 'running' },
  });
}
