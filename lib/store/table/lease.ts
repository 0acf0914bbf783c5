// A cluster's lease lives in its record, so that one conditional write both checks it and changes the cluster.

import { randomUUID } from 'node:crypto';
import { TransactWriteCommand, type TransactWriteCommandInput, UpdateCommand } from '@aws-sdk/lib-dynamodb';
import { unless } from '../../aws/errors';
import { clusterItem } from './clusters';
import { deletedItemChanges } from './expiry';
import { asItWasRead, getOperation, type RequestRecord } from './operations';
import type { ClusterRecord, OperationRecord, ResourceState } from './records';
import { clusterKey, EXPIRY_ATTRIBUTE, operationKey, requestKey } from './schema';
import { changes, type Guard, opened, table, tableName, updateInput, updateItem } from './table';

const REQUEST_LIFETIME_SECONDS = 30 * 24 * 3600;
const OWN_STEP = '#busy.#operationId = :holder AND #busy.#execution = :execution';

type Holder = Pick<OperationRecord, 'cluster' | 'id' | 'lease'>;
type Stepper = Holder & Pick<OperationRecord, 'executions'>;
type Items = NonNullable<TransactWriteCommandInput['TransactItems']>;

function heldBy({ id, lease }: Holder): Guard {
  return {
    expression: '#leaseHolder = :holder AND #leaseNumber = :number',
    values: { ':holder': id, ':number': lease },
  };
}

/** False if a condition failed or another write was in the way. The caller reads again to learn which. */
async function transact(items: Items): Promise<boolean> {
  const call = table().send(new TransactWriteCommand({ TransactItems: items, ClientRequestToken: randomUUID() }));
  return (await unless(call, 'TransactionCanceled')) !== undefined;
}

/** Stores the operation and gives it the lease, unless another has had it since the cluster was read. */
export async function takeLease(
  operation: OperationRecord,
  cluster: { create: ClusterRecord } | { update: Partial<ClusterRecord> },
  request?: RequestRecord,
): Promise<boolean> {
  const TableName = tableName();
  const lease = { leaseHolder: operation.id, leaseNumber: operation.lease };
  const free = '#leaseNumber = :previous AND attribute_not_exists(#leaseHolder)';
  const values = { ':previous': operation.lease - 1 };
  const absent = 'attribute_not_exists(pk)';
  const items: Items = [
    'create' in cluster
      ? {
          Put: {
            TableName,
            Item: clusterItem({ ...cluster.create, ...lease }),
            ConditionExpression: `${absent} OR (${free})`,
            ExpressionAttributeNames: { '#leaseNumber': 'leaseNumber', '#leaseHolder': 'leaseHolder' },
            ExpressionAttributeValues: values,
          },
        }
      : {
          Update: updateInput(clusterKey(operation.cluster), changes<ClusterRecord>({ ...cluster.update, ...lease }), {
            expression: `${free} AND #phase <> :deleted`,
            values: { ...values, ':deleted': 'deleted' },
          }),
        },
    { Put: { TableName, Item: { ...operation, ...operationKey(operation.cluster, operation.id) } } },
  ];
  if (request) {
    const expiry = { [EXPIRY_ATTRIBUTE]: Math.floor(Date.now() / 1000) + REQUEST_LIFETIME_SECONDS };
    const Item = { ...request, ...requestKey(operation.cluster, request.keyHash), ...expiry };
    items.push({ Put: { TableName, Item, ConditionExpression: absent } });
  }
  // A repeat of a write whose reply was lost fails its own condition.
  return (await transact(items)) || (await getOperation(operation.cluster, operation.id)) !== undefined;
}

/** Ends the operation and frees its lease, both or neither. */
export function releaseLease(
  operation: OperationRecord,
  ending: Partial<OperationRecord>,
  cluster: Partial<ClusterRecord>,
): Promise<boolean> {
  const freed = { ...cluster, leaseHolder: undefined };
  const fields = cluster.phase === 'deleted' ? deletedItemChanges(freed) : changes<ClusterRecord>(freed);
  // A purge's own operation goes when the record does.
  const expiry = cluster.expiresAt ? { [EXPIRY_ATTRIBUTE]: cluster.expiresAt } : {};
  return transact([
    { Update: updateInput(clusterKey(operation.cluster), fields, heldBy(operation)) },
    {
      Update: updateInput(
        operationKey(operation.cluster, operation.id),
        changes<OperationRecord>({ ...ending, ...expiry }),
        asItWasRead(operation),
      ),
    },
  ]);
}

/** False, with nothing written, if the operation no longer holds the lease. */
export function updateHeldCluster(holder: Holder, fields: Partial<ClusterRecord>): Promise<boolean> {
  return updateItem(clusterKey(holder.cluster), changes<ClusterRecord>(fields), heldBy(holder));
}

export function saveState(holder: Holder, key: string, state: ResourceState | undefined): Promise<boolean> {
  return updateItem(clusterKey(holder.cluster), [[['state', key], state]], heldBy(holder));
}

/**
 * Marks the cluster as having a step in flight, and reads it. Gives nothing if the lease is lost, or if a step of an
 * earlier operation or execution may still be making things.
 */
export async function enterStep(holder: Stepper, seconds: number): Promise<ClusterRecord | undefined> {
  const guard = heldBy(holder);
  const execution = holder.executions.length;
  const busy = { operationId: holder.id, execution, until: new Date(Date.now() + seconds * 1000).toISOString() };
  const input = updateInput(clusterKey(holder.cluster), changes<ClusterRecord>({ busy }), {
    expression: `${guard.expression} AND (attribute_not_exists(#busy) OR (${OWN_STEP}) OR #busy.#until < :now)`,
    values: { ...guard.values, ':execution': execution, ':now': new Date().toISOString() },
  });
  const call = table().send(new UpdateCommand({ ...input, ReturnValues: 'ALL_NEW' }));
  const item = (await unless(call, 'ConditionalCheckFailed'))?.Attributes;
  return item && opened<ClusterRecord>(item);
}

export async function leaveStep({ cluster, id, executions }: Stepper): Promise<void> {
  await updateItem(clusterKey(cluster), changes<ClusterRecord>({ busy: undefined }), {
    expression: OWN_STEP,
    values: { ':holder': id, ':execution': executions.length },
  });
}
