// The machines that an operation does not wait for. Waiting for a sick one would block the very command that replaces it.

import type { Run } from '../../engine/task';
import type { MemberStatus } from '../../protocol/reports';
import type { Group } from '../../resources/compute/instances';
import { isMemberName, type MachineGroup } from '../../spec/groups';
import type { Excused } from '../../store/table/auto-repair';
import type { ValidationFailure } from '../../store/table/records';
import { isBegun, isChosenForRepair, isMarked } from '../record/marks';
import { groupsOf, isLeaving } from './instances';
import { joinedAt, readBoot, readServingStatuses } from './reports';
import { isWell } from './well';

type Machines = NonNullable<Excused['machines']>;
type Machine = Machines[number];
type Scope = Pick<Run, 'cluster' | 'lifecycle' | 'operation'>;

/** The record's size must not follow the cluster's. */
const MAX_EXCUSED = 200;

const nodesIn = (statuses: MemberStatus[]): MemberStatus['nodes'] => statuses.find(({ nodes }) => nodes)?.nodes;

const machinesIn = (groups: Group[]): Machines =>
  groups.flatMap(({ name, instances }) =>
    instances.filter((each) => !isLeaving(each)).map(({ id }) => ({ id, group: name })),
  );

/** By the fresh statuses of the members whose API serves. */
function isSick({ cluster, lifecycle }: Scope, statuses: MemberStatus[], { id, group }: Machine): boolean {
  const own = statuses.find(({ instanceId }) => instanceId === id);
  if (isMemberName(group) && (!own || own.components?.some(({ healthy }) => !healthy))) return true;
  const node = nodesIn(statuses)?.find(({ instanceId }) => instanceId === id);
  // One that merely boots is waited for.
  return node ? !isWell(cluster.spec, node) : lifecycle.autoRepair?.unready?.[id] !== undefined;
}

/** `roll --node` excuses its machine and every other sick one, or two of them would each block the other's replacement. */
function forNamedRoll(run: Run, statuses: MemberStatus[], machine: Machine): boolean {
  const named = run.operation.options.node;
  return named !== undefined && (machine.id === named || isSick(run, statuses, machine));
}

/** A repair of drift excuses the unready nodes, since auto repair cannot replace them until it has ended. */
function forRepairOfDrift(run: Run, statuses: MemberStatus[], machine: Machine): boolean {
  if (!run.work.mendsDrift) return false;
  const nodes = nodesIn(statuses);
  // Without a list of the nodes, any worker may be unready.
  if (!nodes) return !isMemberName(machine.group);
  return nodes.some(({ instanceId, ready }) => instanceId === machine.id && !ready) && isSick(run, statuses, machine);
}

/** Any operation excuses a sick machine that must go anyway. */
function forGoing(run: Run, statuses: MemberStatus[], machine: Machine): boolean {
  const mustGo = [isBegun, isChosenForRepair, isMarked].some((mark) => mark(run, machine.id));
  return mustGo && isSick(run, statuses, machine);
}

/** For Preflight to store. */
export async function chooseExcused(run: Run): Promise<Machines> {
  const { begun, roll, autoRepair } = run.lifecycle;
  if (!run.work.mendsDrift && !begun?.ids?.length && !roll?.marked?.length && !autoRepair?.repairs?.length) return [];

  const [groups, statuses] = await Promise.all([groupsOf(run), readServingStatuses(run)]);
  const named = run.operation.options.node;
  return machinesIn(groups)
    .filter((machine) => [forNamedRoll, forRepairOfDrift, forGoing].some((rule) => rule(run, statuses, machine)))
    .sort((a, b) => Number(b.id === named) - Number(a.id === named))
    .slice(0, MAX_EXCUSED);
}

function excusedIn({ lifecycle, operation }: Scope): Machines {
  return lifecycle.excused?.by === operation.id ? (lifecycle.excused.machines ?? []) : [];
}

/**
 * A repair of drift also excuses the unready nodes that Preflight did not see, or that have fallen sick since. It still
 * waits for a machine that has booted only during the repair. Gives all the excused machines, if there are new ones.
 */
export async function withLateSick(context: Run, status: MemberStatus): Promise<Machines | undefined> {
  const { work, operation } = context;
  if (!work.mendsDrift || !status.nodes?.some(({ ready }) => !ready)) return undefined;
  const known = excusedIn(context);
  const [groups, serving] = await Promise.all([groupsOf(context), readServingStatuses(context)]);
  const statuses = [status, ...serving];
  const late: Machines = [];
  for (const machine of machinesIn(groups)) {
    if (known.length + late.length >= MAX_EXCUSED) break;
    if (known.some(({ id }) => id === machine.id) || !forRepairOfDrift(context, statuses, machine)) continue;
    const joined = joinedAt(await readBoot(context, machine.id));
    if (joined && joined < operation.startedAt) late.push(machine);
  }
  return late.length > 0 ? [...known, ...late] : undefined;
}

/** A restore has no Preflight, and must not wait for the machine of an auto repair that gave way to it. */
export function excusedIds(run: Scope): string[] {
  const repaired = (run.lifecycle.autoRepair?.repairs ?? []).map(({ instanceId }) => instanceId);
  return [...excusedIn(run).map(({ id }) => id), ...repaired.filter((id) => isChosenForRepair(run, id))];
}

export const excusesMember = (run: Scope): boolean => excusedIn(run).some(({ group }) => isMemberName(group));

/** The names of the members whose excused machines are still there. Their replacements are not excused. */
export async function excusedMembers(run: Run): Promise<string[]> {
  const members = excusedIn(run).filter(({ group }) => isMemberName(group));
  const groups = members.length > 0 ? await groupsOf(run) : [];
  const present = groups.flatMap(({ instances }) => instances.filter((each) => !isLeaving(each)).map(({ id }) => id));
  return members.filter(({ id }) => present.includes(id)).map(({ group }) => group);
}

/** A sick member is replaced before the others, which wait for a healthy control plane. */
export function excusedFirst(run: Scope, members: MachineGroup[]): MachineGroup[] {
  const rank = ({ name }: MachineGroup): number => Number(excusedIn(run).some(({ group }) => group === name));
  return [...members].sort((a, b) => rank(b) - rank(a));
}

/** Leaves out the failures of excused machines. While there are any, a DaemonSet cannot have all its pods either. */
export async function withoutExcused(run: Run, failures: ValidationFailure[]): Promise<ValidationFailure[]> {
  const names = [...excusedIds(run), ...(await excusedMembers(run))];
  const others = failures.filter(({ name }) => !names.some((each) => name === each || name.startsWith(`${each}/`)));
  return others.length < failures.length ? others.filter(({ kind }) => kind !== 'Workload') : others;
}
