// Lambda does not stop a function when its execution ends. So each marks the cluster while it runs, and the next
// operation, or a rollback, waits for those marks before it lists anything.

import { UpdateCommand } from '@aws-sdk/lib-dynamodb';
import { unless } from '../../aws/errors';
import { openedCluster } from './cluster-format';
import { heldBy } from './lease';
import type { BusyMark, ClusterRecord, OperationRecord } from './records';
import { clusterKey } from './schema';
import { addMap, table, updateInput, updateItem } from './table';

type Holder = Pick<OperationRecord, 'cluster' | 'id' | 'lease' | 'executions'>;

/** A name that an expression can have as an alias. */
const keyOf = (stage: string): string => stage.replace(/\W/g, '');

const isOwnMark = (key: string): string =>
  `#busyStages.#${key}.#operationId = :holder AND #busyStages.#${key}.#execution = :execution`;

export function liveMarks({ busy, busyStages = {} }: ClusterRecord): BusyMark[] {
  const now = new Date().toISOString();
  return [...(busy ? [busy] : []), ...Object.values(busyStages)].filter(({ until }) => until >= now);
}

export function isOfCurrentExecution({ operationId, execution }: BusyMark, { id, executions }: Holder): boolean {
  return operationId === id && execution === executions.length;
}

/** Makes the map that holds the marks. False if the lease is lost. */
export function prepareMarks(holder: Holder): Promise<boolean> {
  return addMap(clusterKey(holder.cluster), 'busyStages', heldBy(holder));
}

/** Marks the cluster, and reads it. Gives nothing if the lease is lost, or if someone else's mark has this stage's place. */
export async function markBusy(holder: Holder, stage: string, seconds: number): Promise<ClusterRecord | undefined> {
  const guard = heldBy(holder);
  const key = keyOf(stage);
  const execution = holder.executions.length;
  const mark: BusyMark = {
    operationId: holder.id,
    execution,
    until: new Date(Date.now() + seconds * 1000).toISOString(),
  };
  const isFree = `attribute_not_exists(#busyStages.#${key}) OR #busyStages.#${key}.#until < :now`;
  const input = updateInput(clusterKey(holder.cluster), [[['busyStages', key], mark]], {
    expression: `${guard.expression} AND (${isFree} OR (${isOwnMark(key)}))`,
    values: { ...guard.values, ':execution': execution, ':now': new Date().toISOString() },
  });
  const call = table().send(new UpdateCommand({ ...input, ReturnValues: 'ALL_NEW' }));
  const item = (await unless(call, 'ConditionalCheckFailed'))?.Attributes;
  return item && openedCluster(item);
}

export async function clearBusy({ cluster, id, executions }: Holder, stage: string): Promise<void> {
  const key = keyOf(stage);
  await updateItem(clusterKey(cluster), [[['busyStages', key], undefined]], {
    expression: isOwnMark(key),
    values: { ':holder': id, ':execution': executions.length },
  });
}
