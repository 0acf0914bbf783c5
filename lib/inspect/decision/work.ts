// What an operation has to do to each group's machines. Pure.
import type { Group, GroupInstance } from '../../resources/compute/instances';
import type { MachineGroup } from '../../spec/groups';
import { isLeaving, isServing } from '../machines/instances';

/** The lists hold instance ids, and no machine is in two of them. */
export interface GroupWork {
  wanted: MachineGroup;
  /** How many it must launch to reach its size. */
  lacking: number;
  /** On their way out already. */
  leaving: string[];
  /** Above the group's `max`. */
  surplus: string[];
  /** They cannot join, and are replaced first. */
  stuck: string[];
  /** An earlier roll has asked for their replacements already. */
  standby: string[];
  /** The others that the roll replaces. */
  rolled: string[];
}

export interface Verdicts {
  stuck: string[];
  due: string[];
}

const idsOf = (instances: GroupInstance[]): string[] => instances.map(({ id }) => id);
const isOnStandby = ({ lifecycleState }: GroupInstance): boolean => lifecycleState.endsWith('Standby');

/** The machines that count towards the group's desired size. */
export function counted(group?: Group): GroupInstance[] {
  return group?.instances.filter((each) => !isLeaving(each) && !isOnStandby(each)) ?? [];
}

/** Those that serve nothing go first, then those that must go anyway, and then one from the fullest zone. */
export function surplusOf({ max }: MachineGroup, group: Group | undefined, { stuck, due }: Verdicts): string[] {
  const left = counted(group);
  const surplus: string[] = [];
  const rank = (instance: GroupInstance): number =>
    stuck.includes(instance.id) || !isServing(instance) || !instance.healthy ? 2 : Number(due.includes(instance.id));
  const ranks = new Map(left.map((each) => [each, rank(each)]));
  while (left.length > max) {
    const crowds = new Map<string, number>();
    for (const { zone } of left) crowds.set(zone, (crowds.get(zone) ?? 0) + 1);
    left.sort(
      (a, b) =>
        Number(ranks.get(b)) - Number(ranks.get(a)) ||
        Number(crowds.get(b.zone)) - Number(crowds.get(a.zone)) ||
        a.id.localeCompare(b.id),
    );
    surplus.push(...idsOf(left.splice(0, 1)));
  }
  return surplus;
}

export function workOf(wanted: MachineGroup, group: Group | undefined, verdicts: Verdicts): GroupWork {
  const instances = group?.instances ?? [];
  const surplus = surplusOf(wanted, group, verdicts);
  const staying = instances.filter((each) => !isLeaving(each) && !surplus.includes(each.id));
  const stuck = idsOf(staying).filter((id) => verdicts.stuck.includes(id));
  const due = staying.filter(({ id }) => verdicts.due.includes(id) && !stuck.includes(id));
  const size = Math.min(wanted.max, Math.max(wanted.min, group?.desired ?? 0));
  return {
    wanted,
    lacking: Math.max(0, size - counted(group).length),
    leaving: idsOf(instances.filter(isLeaving)),
    surplus,
    stuck,
    standby: idsOf(due.filter(isOnStandby)),
    rolled: idsOf(due.filter((each) => !isOnStandby(each))),
  };
}

export function launches({ lacking, stuck, rolled }: GroupWork): boolean {
  return lacking + stuck.length + rolled.length > 0;
}
