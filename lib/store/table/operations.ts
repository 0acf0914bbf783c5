import { QueryCommand } from '@aws-sdk/lib-dynamodb';
import type { Execution, OperationRecord, StageRecord } from './records';
import { clusterKey, OPERATION_PREFIX, operationKey, requestKey } from './schema';
import { mergedStages, withStages } from './stages';
import {
  addMap,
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

/** An update's expression may have 4 KB. */
const CHANGES_AT_ONCE = 100;

/** Ties an Idempotency-Key to the operation that it started. */
export interface RequestRecord {
  schemaVersion: number;
  /** Hashes of the key, and of what was asked with it. */
  keyHash: string;
  requestHash: string;
  operationId: string;
}

export async function getOperation(cluster: string, id: string): Promise<OperationRecord | undefined> {
  const operation = await getItem<OperationRecord>(operationKey(cluster, id));
  return operation && withStages(operation);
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
    items: (reply.Items ?? []).map((item) => withStages(opened<OperationRecord>(item))),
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

/** Stores one task's record at once, without the rest of its stage's. */
export function saveTask(operation: OperationRecord, key: string): Promise<boolean> {
  const change: Changes = [[['tasks', key], operation.tasks[key]]];
  return updateItem(operationKey(operation.cluster, operation.id), change, asItWasRead(operation));
}

/** Makes the map that holds the stages' records. */
export function prepareStages(operation: OperationRecord): Promise<boolean> {
  return addMap(operationKey(operation.cluster, operation.id), 'stages', asItWasRead(operation));
}

/** Stores these tasks and then their stage, and touches nothing of any other stage. */
export async function saveStage(operation: OperationRecord, stage: StageRecord, taskKeys: string[]): Promise<boolean> {
  const list: Changes = taskKeys.map((key) => [['tasks', key], operation.tasks[key]]);
  list.push([['stages', stage.step.name], stage]);
  for (let from = 0; from < list.length; from += CHANGES_AT_ONCE) {
    const some = list.slice(from, from + CHANGES_AT_ONCE);
    if (!(await updateItem(operationKey(operation.cluster, operation.id), some, asItWasRead(operation)))) return false;
  }
  return true;
}

/** Hands the operation to a further execution. Gives the operation as it then stands, unless it has ended. */
export async function addExecution(
  operation: OperationRecord,
  execution: Execution,
  fields: Partial<OperationRecord> = {},
): Promise<OperationRecord | undefined> {
  // Read again whatever the answer, because a repeat of a write whose reply was lost fails its own condition.
  await updateRunningOperation(operation, {
    ...mergedStages(operation),
    ...fields,
    executions: [...operation.executions, execution],
  });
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
