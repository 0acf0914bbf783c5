// Events are best effort. The sweep does whatever a lost one would have done.

import type { Permission } from '../aws/permission';
import { findInstance, isHeld } from '../inspect/machines/instances';
import { isDrained } from '../inspect/record/marks';
import { isAsleep } from '../inspect/record/sleep';
import { log } from '../log';
import { clusterGroups } from '../resources/compute/cluster-groups';
import { readContextOf } from '../resources/shared/blueprint';
import { anywhere } from '../resources/shared/permissions';
import { CLUSTER_ID_TAG, CLUSTER_NAME_TAG, STACK_TAG, tagMap } from '../resources/shared/tags';
import type { StackSettings } from '../stack-settings';
import { stackSettings } from '../stack-settings';
import { getCluster } from '../store/table/clusters';
import { getOperation } from '../store/table/operations';
import type { ClusterRecord } from '../store/table/records';
import { onTable } from '../store/table/table';
import { kindOf } from './kinds';
import type { OperationInput } from './lifecycle/executions';
import { starts } from './lifecycle/executions';
import { releaseLaunch, releaseLaunchPermission } from './lifecycle/held-launch';
import { executionEnded, reconcilePermissions } from './lifecycle/reconcile';
import { startRetiring } from './lifecycle/retire';
import { undoRestore } from './requests/undo-restore';

export interface Event {
  source: string;
  'detail-type': string;
  detail: Record<string, string | null | undefined>;
}

async function onExecution({ executionArn, status, input, cause }: Event['detail']): Promise<void> {
  const { cluster, operationId } = JSON.parse(input ?? '{}') as Partial<OperationInput>;
  log.appendKeys({ cluster, operationId });
  const operation = cluster && operationId ? await getOperation(cluster, operationId) : undefined;
  if (!operation || !executionArn || !status) return;
  await executionEnded(operation, executionArn, { status, cause: cause ?? undefined });
  if (kindOf(operation).afterCancel === 'undone') await undoRestore(operation.cluster, { arn: executionArn });
  if (status !== 'SUCCEEDED') await tidyAfterRoll(operation.cluster);
}

async function tidyAfterRoll(name: string): Promise<void> {
  const record = await getCluster(name);
  if (!record) return;
  // The mark stays for the sweep, since the roll's last invocation may still be at work.
  await releaseLaunch(record);
  await retireAbandoned(record);
}

/** A roll that ends between terminating a machine and releasing its hook leaves that machine waiting. */
async function retireAbandoned(record: ClusterRecord): Promise<void> {
  if (record.doomed || !record.lifecycle.roll?.drained?.length) return;
  const instances = (await clusterGroups(readContextOf(record))).flatMap((group) => group.instances);
  for (const { id } of instances.filter((each) => isHeld(each) && isDrained(record, each.id))) {
    await startRetiring(record, id, 'leaving');
  }
}

/** These events come for every instance in the account, and only its tags say whose it is. */
async function onInstance(instanceId: string, occasion: string): Promise<void> {
  const tags = tagMap((await findInstance(instanceId))?.Tags);
  const name = tags[CLUSTER_NAME_TAG];
  const record = name && tags[STACK_TAG] === stackSettings().name ? await getCluster(name) : undefined;
  if (!record || record.id !== tags[CLUSTER_ID_TAG] || record.doomed || isAsleep(record)) return;
  log.appendKeys({ cluster: name, clusterId: record.id, instanceId });
  // A running roll sees its own machines out.
  if (record.leaseHolder && isDrained(record, instanceId)) return;
  await startRetiring(record, instanceId, occasion);
}

export async function handleEvent({ source, detail, 'detail-type': type }: Event): Promise<void> {
  if (source === 'aws.states') return onExecution(detail);
  const instanceId = detail.EC2InstanceId ?? detail['instance-id'];
  if (instanceId) await onInstance(instanceId, type.includes('Spot') ? 'spot' : 'leaving');
}

export function eventPermissions(stack: StackSettings): Permission[] {
  return [
    ...reconcilePermissions(stack),
    onTable(stack, 'PutItem'),
    anywhere('ec2:DescribeInstances'),
    starts(stack, 'retire'),
    releaseLaunchPermission(stack),
  ];
}
