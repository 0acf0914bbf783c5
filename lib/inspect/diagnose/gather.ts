// Everything comes from AWS and the bucket, and nothing from Kubernetes, which may never have come up.

import { DescribeScalingActivitiesCommand } from '@aws-sdk/client-auto-scaling';
import { GetExecutionHistoryCommand } from '@aws-sdk/client-sfn';
import { autoScaling } from '../../aws/auto-scaling';
import type { Permission } from '../../aws/permission';
import { executionArn, sfn } from '../../aws/sfn';
import { keys, machinesPrefix } from '../../protocol/layout';
import { type Group, listGroups } from '../../resources/compute/instances';
import { onObjects } from '../../resources/identity/permissions';
import { targetHealth, targetHealthPermission } from '../../resources/load-balancer/target-health';
import { readContextOf } from '../../resources/shared/blueprint';
import { onOwned } from '../../resources/shared/permissions';
import type { StackSettings } from '../../stack-settings';
import type { ClusterRecord, OperationRecord } from '../../store/table/records';
import { isServing } from '../machines/instances';
import { readStatuses, statusPermissions } from '../machines/reports';
import { isAsleep } from '../record/sleep';
import { validateCluster } from '../validation';
import { validateStopped } from '../validation/stopped';
import { Collector } from './collector';
import type { Evidence } from './evidence';
import { chooseMachines, readMachine } from './machines';

const LIMITS = { executions: 3, events: 500, groups: 20, activities: 30 };

async function readHistories(
  operation: OperationRecord | undefined,
  collector: Collector,
): Promise<Evidence['histories']> {
  const histories: Evidence['histories'] = {};
  const executions = (operation?.executions ?? []).map(({ arn }, index) => ({ arn, number: index + 1 }));
  if (executions.length > LIMITS.executions) collector.gaps.push(`Executions before the last ${LIMITS.executions}`);
  const reads = executions.slice(-LIMITS.executions).map(async ({ arn, number }) => {
    const request = { executionArn: arn, reverseOrder: true, maxResults: LIMITS.events };
    const what = `The history of execution ${number}`;
    const reply = await collector.attempt(what, () => sfn().send(new GetExecutionHistoryCommand(request)));
    if (!reply) return;
    if (reply.nextToken) collector.gaps.push(`${what}: only its last ${reply.events?.length} events are here`);
    histories[number] = (reply.events ?? []).sort((a, b) => (a.id ?? 0) - (b.id ?? 0));
  });
  await Promise.all(reads);
  return histories;
}

export const lacksMachines = ({ instances, desired }: Group): boolean => instances.filter(isServing).length < desired;

async function readActivities(groups: Group[], collector: Collector): Promise<Evidence['activities']> {
  const activities: Evidence['activities'] = {};
  const neediest = groups.toSorted((a, b) => Number(lacksMachines(b)) - Number(lacksMachines(a)));
  const rest = groups.length - LIMITS.groups;
  if (rest > 0) collector.gaps.push(`The scaling activities of ${rest} more groups`);
  const reads = neediest.slice(0, LIMITS.groups).map(async ({ id, name }) => {
    const call = new DescribeScalingActivitiesCommand({ AutoScalingGroupName: id, MaxRecords: LIMITS.activities });
    const reply = await collector.attempt(`The scaling activities of ${name}`, () => autoScaling().send(call));
    if (reply) activities[name] = reply.Activities ?? [];
  });
  await Promise.all(reads);
  return activities;
}

async function readCluster(
  record: ClusterRecord,
  operation: OperationRecord | undefined,
  collector: Collector,
): Promise<Omit<Evidence, 'record' | 'histories' | 'gaps'>> {
  const context = readContextOf(record);
  const listing = listGroups([record.id]);
  const targets = collector.attempt('Target health', () => targetHealth(context));
  const validation = collector.attempt('Validation', () =>
    isAsleep(record) ? validateStopped(record) : validateCluster(record, { groups: listing, drift: false }),
  );
  const [groups, statuses, files] = await Promise.all([
    collector.attempt('The instance groups', () => listing, 0.5),
    collector.attempt("The members' status", () => readStatuses(context), 0.5),
    collector.attempt("The list of machines' reports", () => context.bucket.list(machinesPrefix(record.id)), 0.5),
  ]);
  const { chosen, leftOut } = chooseMachines({ groups, statuses, operation }, files ?? []);
  if (leftOut > 0) collector.gaps.push(`Other machines (${leftOut}): those that are not ready were read first`);
  const [activities, machines] = await Promise.all([
    readActivities(groups ?? [], collector),
    Promise.all(chosen.map((machine) => readMachine(context, machine, files, collector))),
  ]);
  return { groups, statuses, activities, machines, targets: await targets, validation: await validation };
}

/** Ends within `seconds`, with whatever it has by then. */
export async function gather(
  record: ClusterRecord,
  operation: OperationRecord | undefined,
  seconds: number,
): Promise<Evidence> {
  const collector = new Collector(seconds);
  const exists = record.phase !== 'deleted' && (operation?.clusterId ?? record.id) === record.id;
  if (!exists) collector.gaps.push('Machines, groups and targets: that cluster has been deleted');
  const [histories, cluster] = await Promise.all([
    readHistories(operation, collector),
    exists && record.resolved ? readCluster(record, operation, collector) : { activities: {}, machines: [] },
  ]);
  return { record, operation, histories, ...cluster, gaps: collector.gaps.toSorted() };
}

export function diagnosisPermissions(stack: StackSettings): Permission[] {
  const { apply, delete: deletion, restore, stop } = stack.stateMachines;
  return [
    ...statusPermissions(stack),
    targetHealthPermission,
    onObjects(stack, 'GetObject', keys.boot('*', '*'), keys.logs('*', '*'), keys.drill('*')),
    onOwned(stack, 'ec2:GetConsoleOutput'),
    {
      actions: ['states:GetExecutionHistory'],
      resources: [apply, deletion, restore, stop].map((machine) => executionArn(machine, '*')),
    },
  ];
}
