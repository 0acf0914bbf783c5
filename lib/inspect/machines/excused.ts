// The machines that an operation does not wait for. Waiting for a sick one would block the very command that replaces it.

import type { Run } from '../../engine/task';
import { isMemberName, type MachineGroup } from '../../spec/groups';
import type { Excused } from '../../store/table/auto-repair';
import type { ValidationFailure } from '../../store/table/records';
import { isBegun, isChosenForRepair, isMarked } from '../record/marks';
import { groupsOf, isLeaving } from './instances';
import { isFresh, readStatuses } from './reports';

type Machines = NonNullable<Excused['machines']>;
type Scope = Pick<Run, 'cluster' | 'lifecycle' | 'operation'>;

/** The record's size must not follow the cluster's. */
const MAX_EXCUSED = 200;

/**
 * For Preflight to store. They are the machine that `roll --node` names, and those that are sick and must go anyway.
 * A `roll --node` also excuses every other sick machine, or two of them would each block the other's replacement.
 * A repair of drift excuses the unready nodes, since auto repair cannot replace them until it has ended.
 */
export async function chooseExcused(run: Run): Promise<Machines> {
  const { cluster, lifecycle, operation } = run;
  const named = operation.options.node;
  const mustGo = (id: string): boolean => isBegun(run, id) || isChosenForRepair(run, id) || isMarked(run, id);
  const { begun, roll, autoRepair } = lifecycle;
  const { mendsDrift = false } = run.work;
  if (!mendsDrift && !begun?.ids?.length && !roll?.marked?.length && !autoRepair?.repairs?.length) return [];

  const [groups, published] = await Promise.all([groupsOf(run), readStatuses(run)]);
  const statuses = published.filter((status) => isFresh(status) && status.apiReady);
  const nodes = statuses.find((status) => status.nodes)?.nodes;
  const isSick = ({ id, group }: Machines[number]): boolean => {
    const own = statuses.find(({ instanceId }) => instanceId === id);
    if (isMemberName(group) && (!own || own.components?.some(({ healthy }) => !healthy))) return true;
    const node = nodes?.find(({ instanceId }) => instanceId === id);
    // One that merely boots is waited for.
    if (!node) return autoRepair?.unready?.[id] !== undefined;
    return !node.ready && !(cluster.spec.network.cni === 'none' && node.lacksOnlyNetwork);
  };
  const isUnready = (id: string): boolean =>
    nodes?.some(({ instanceId, ready }) => instanceId === id && !ready) ?? false;
  const isExcusable = ({ id }: Machines[number]): boolean =>
    named !== undefined || mustGo(id) || (mendsDrift && isUnready(id));
  // Without a list of the nodes, any worker may be unready.
  const mayBeSick = ({ group }: Machines[number]): boolean => mendsDrift && !nodes && !isMemberName(group);
  return groups
    .flatMap(({ name, instances }) =>
      instances.filter((each) => !isLeaving(each)).map(({ id }) => ({ id, group: name })),
    )
    .filter((each) => each.id === named || mayBeSick(each) || (isSick(each) && isExcusable(each)))
    .sort((a, b) => Number(b.id === named) - Number(a.id === named))
    .slice(0, MAX_EXCUSED);
}

function excusedIn({ lifecycle, operation }: Scope): Machines {
  return lifecycle.excused?.by === operation.id ? (lifecycle.excused.machines ?? []) : [];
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
