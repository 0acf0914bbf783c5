// Which machines a roll replaces. The choice is stored with the cluster, so that a stopped roll resumes.

import type { Run, TaskContext } from '../../engine/task';
import type { ErrorCode } from '../../error-codes';
import type { Group } from '../../resources/compute/instances';
import type { Outcome } from '../../resources/shared/resource';
import { CONTROL_PLANE, type MachineGroup, machineGroups, memberGroups } from '../../spec/groups';
import type { RollMarks } from '../../store/table/lifecycle';
import { isMarked } from '../record/marks';
import { isUpgrading } from '../record/versions';
import { type DueMachine, dueInRun } from './due';
import { groupNamed, groupsOf, isLeaving, isServing } from './instances';
import { readServingStatuses } from './reports';

type Scope = Pick<Run, 'cluster' | 'lifecycle' | 'operation' | 'work'>;

const isNamed = ({ name, pool }: MachineGroup, group?: string): boolean => [undefined, name, pool].includes(group);

/** `roll --group` and `--node` keep to what they name, but leave no control plane with two versions. */
export function isInScope(run: Scope, name: string): boolean {
  const { group, node } = run.operation.options;
  const wanted = machineGroups(run.cluster.spec).find((each) => each.name === name);
  if (wanted?.role === 'control-plane' && isUpgrading(run)) return true;
  return wanted !== undefined && node === undefined && isNamed(wanted, group);
}

/** Only an operation on the whole cluster removes the groups that have left the spec. */
export function removesGroups({ work, operation: { options } }: Scope): boolean {
  return work.replacesDueMachines === true && options.group === undefined && options.node === undefined;
}

/** Whether this operation sees to a machine that is due. */
export function isInRoll(run: Scope, { id, group, action }: DueMachine): boolean {
  return action === 'remove' ? removesGroups(run) : isMarked(run, id) || isInScope(run, group);
}

export async function machinesToGo(run: Run, inGroup?: string): Promise<DueMachine[]> {
  return (await dueInRun(run)).filter((due) => [undefined, due.group].includes(inGroup) && isInRoll(run, due));
}

/** The pools whose machines an operation may replace, and so whose image it may update. */
export async function poolsInScope(context: TaskContext): Promise<string[]> {
  const { group, node } = context.operation.options;
  const groups = node === undefined ? [] : await groupsOf(context);
  const holdsNode = ({ name }: MachineGroup): boolean =>
    node === undefined || (groupNamed(groups, name)?.instances.some(({ id }) => id === node) ?? false);
  return machineGroups(context.cluster.spec)
    .filter((wanted) => isNamed(wanted, group) && holdsNode(wanted))
    .map(({ pool }) => pool);
}

/** Members that are missing or not serving. With one of those, taking another away could cost the quorum. */
async function ailingMembers(context: TaskContext, groups: Group[]): Promise<{ name: string; id?: string }[]> {
  const statuses = await readServingStatuses(context);
  return memberGroups(context.cluster.spec)
    .map(({ name }) => ({ name, id: groupNamed(groups, name)?.instances.find(isServing)?.id }))
    .filter(({ id }) => !statuses.some(({ instanceId }) => instanceId === id));
}

export type Choice = Exclude<Outcome, { status: 'done' }> | { status: 'done'; marks: RollMarks };

const refused = (code: ErrorCode, message: string, hint: string): Choice => ({
  status: 'failed',
  cause: { code, message, hint },
});

/** The machines that a `roll` asks for, or those left if the same roll was stopped. It stores nothing. */
export async function chooseForRoll(context: TaskContext): Promise<Choice> {
  const { cluster, operation, lifecycle } = context;
  const { group, node } = operation.options;
  const groups = await groupsOf(context);
  const allAiling = await ailingMembers(context, groups);
  const ailing = allAiling.filter(({ id }) => id === undefined || id !== node);
  // Replacing a member that does not serve costs nothing, while those that do are a majority.
  const isAffordable = ailing.length < allAiling.length && allAiling.length * 2 < cluster.spec.controlPlane.count;
  if (ailing.length > 0 && !isAffordable) {
    return refused(
      'ControlPlaneUnhealthy',
      `The roll was refused, because ${ailing.map(({ name }) => name).join(' and ')} of the control plane is not serving.`,
      `See \`slipway validate ${cluster.name}\`. To replace that member itself, name its instance with --node.`,
    );
  }
  const asked = JSON.stringify([group, node]);
  // Once another operation has come between, and none of its machines is left, a stopped roll is over.
  const isOpen =
    (context.record.changedBy ?? operation).kind === operation.kind ||
    groups.some(({ instances }) => instances.some(({ id }) => isMarked(context, id)));
  if (lifecycle.roll?.asked === asked && isOpen) {
    if (lifecycle.roll.by !== operation.id) context.note('This goes on with the roll that was stopped.');
    return { status: 'done', marks: lifecycle.roll };
  }
  const chosen = machineGroups(cluster.spec)
    .filter((wanted) => isNamed(wanted, group))
    .flatMap(({ name }) => groupNamed(groups, name)?.instances ?? [])
    .filter((instance) => !isLeaving(instance) && (node === undefined || node === instance.id))
    .map(({ id }) => id);
  if (node !== undefined && chosen.length === 0) {
    const message = `${group ?? cluster.name} has no node or instance named ${node}.`;
    return refused('NoSuchNode', message, `\`slipway validate ${cluster.name}\` lists them.`);
  }
  if (isUpgrading(context) && !(await poolsInScope(context)).includes(CONTROL_PLANE)) {
    const message = `The control plane's upgrade to ${cluster.resolved.kubernetesVersion} has not finished, and no worker may be newer than it.`;
    return refused('UpgradeUnfinished', message, 'Finish the upgrade with `slipway apply` first.');
  }
  return { status: 'done', marks: { asked, marked: chosen, by: operation.id } };
}
