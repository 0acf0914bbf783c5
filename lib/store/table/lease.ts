// A cluster's lease lives in its record, so that one conditional write both checks it and changes the cluster.

import { randomUUID } from 'node:crypto';
import { TransactWriteCommand, type TransactWriteCommandInput } from '@aws-sdk/lib-dynamodb';
import { unless } from '../../aws/errors';
import { storedCluster } from './cluster-format';
import { clusterItem } from './clusters';
import { deletedItemChanges } from './expiry';
import { asItWasRead, getOperation, type RequestRecord } from './operations';
import type { ClusterRecord, OperationRecord } from './records';
import { clusterKey, EXPIRY_ATTRIBUTE, operationKey, requestKey } from './schema';
import { changes, type Guard, table, tableName, updateInput, updateItem } from './table';

const REQUEST_LIFETIME_SECONDS = 30 * 24 * 3600;

type Holder = Pick<OperationRecord, 'cluster' | 'id' | 'lease'>;
type Items = NonNullable<TransactWriteCommandInput['TransactItems']>;

export function heldBy({ id, lease }: Holder): Guard {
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
  const fields = cluster.phase === 'deleted' ? deletedItemChanges(freed) : changes(storedCluster(freed));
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
  return updateItem(clusterKey(holder.cluster), changes(storedCluster(fields)), heldBy(holder));
}

/** Stores one resource's state, or one part of the lifecycle, under its stored key. */
export function saveState(holder: Holder, key: string, state: object | undefined): Promise<boolean> {
  return updateItem(clusterKey(holder.cluster), [[['state', key], state]], heldBy(holder));
}
