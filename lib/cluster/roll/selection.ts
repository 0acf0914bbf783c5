// Which machines a roll replaces. The choice is stored with the cluster, so that a stopped roll resumes.
import type { Group, GroupInstance } from '../../resources/compute/instances';
import { done, failed, type Outcome } from '../../resources/resource';
import { CONTROL_PLANE, type MachineGroup, machineGroups, memberGroups } from '../../spec/groups';
import { groupNamed, groupsOf, isLeaving, isOutdated, isServing } from '../machines/instances';
import { isFresh, readStatuses } from '../machines/reports';
import type { Run, TaskContext } from '../workflow/task';
import { BEGUN, isBegun, isMarked, ROLL, storedList } from './marks';
import { isUpgrading } from './upgrade';

export { isMarked, storedList };

/** Stored before the machines are touched. Those that have gone meanwhile are dropped. */
export async function noteBegun(context: TaskContext, instanceIds: string[]): Promise<void> {
  const listed = new Set((await groupsOf(context)).flatMap(({ instances }) => instances.map(({ id }) => id)));
  const earlier = storedList(context, BEGUN, 'ids').filter((id) => listed.has(id));
  await context.save(BEGUN, { ids: [...new Set([...earlier, ...instanceIds])] });
}

const isNamed = ({ name, pool }: MachineGroup, group?: string): boolean => [undefined, name, pool].includes(group);

/** `roll --group` and `--node` keep to what they name, but leave no control plane with two versions. */
function isInScope(run: Run, { name }: Group): boolean {
  const { group, node } = run.operation.options;
  const wanted = machineGroups(run.cluster.spec).find((each) => each.name === name);
  if (wanted?.role === 'control-plane' && isUpgrading(run)) return true;
  return wanted !== undefined && node === undefined && isNamed(wanted, group);
}

export function machinesToGo(run: Run, group: Group): GroupInstance[] {
  const inScope = isInScope(run, group);
  const isDue = (instance: GroupInstance): boolean => isBegun(run, instance.id) || isOutdated(run, group, instance);
  return group.instances.filter((each) => !isLeaving(each) && (isMarked(run, each.id) || (inScope && isDue(each))));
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
  const statuses = (await readStatuses(context)).filter((status) => isFresh(status) && status.apiReady);
  return memberGroups(context.cluster.spec)
    .map(({ name }) => ({ name, id: groupNamed(groups, name)?.instances.find(isServing)?.id }))
    .filter(({ id }) => !statuses.some(({ instanceId }) => instanceId === id));
}

/** Marks the machines that a `roll` asks for, unless the same roll was stopped part of the way. */
export async function markForRoll(context: TaskContext): Promise<Outcome> {
  const { cluster, operation, state } = context;
  const { group, node } = operation.options;
  const groups = await groupsOf(context);
  const ailing = (await ailingMembers(context, groups)).filter(({ id }) => id === undefined || id !== node);
  if (ailing.length > 0) {
    return failed(
      'ControlPlaneUnhealthy',
      `The roll was refused, because ${ailing.map(({ name }) => name).join(' and ')} of the control plane is not serving.`,
      `See \`slipway validate ${cluster.name}\`. To replace that member itself, name its instance with --node.`,
    );
  }
  const asked = JSON.stringify([group, node]);
  if (state[ROLL]?.asked === asked) {
    if (state[ROLL].by !== operation.id) context.note('This goes on with the roll that was stopped.');
    return done;
  }
  const chosen = machineGroups(cluster.spec)
    .filter((wanted) => isNamed(wanted, group))
    .flatMap(({ name }) => groupNamed(groups, name)?.instances ?? [])
    .filter((instance) => !isLeaving(instance) && (node === undefined || node === instance.id))
    .map(({ id }) => id);
  if (node !== undefined && chosen.length === 0) {
    const message = `${group ?? cluster.name} has no node or instance named ${node}.`;
    return failed('NoSuchNode', message, `\`slipway validate ${cluster.name}\` lists them.`);
  }
  if (isUpgrading(context) && !(await poolsInScope(context)).includes(CONTROL_PLANE)) {
    const message = `The control plane's upgrade to ${cluster.resolved.kubernetesVersion} has not finished, and no worker may be newer than it.`;
    return failed('UpgradeUnfinished', message, 'Finish the upgrade with `slipway apply` first.');
  }
  await context.save(ROLL, { asked, marked: chosen, by: operation.id });
  return done;
}
