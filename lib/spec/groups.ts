import type { ClusterSpec, MachineFields, WorkerGroup } from './schema';

export const CONTROL_PLANE = 'control-plane';

/** One Auto Scaling group: a control-plane member, or a worker group. */
export interface MachineGroup extends WorkerGroup, MachineFields {
  role: 'control-plane' | 'worker';
  /** `control-plane`, or the worker group's name. Members share their image and their role under it. */
  pool: string;
  /** Where the spec describes it, such as `spec.workers[0]`. */
  path: string;
  /** Of a member, from 0. */
  memberIndex?: number;
}

export const memberName = (index: number): string => `${CONTROL_PLANE}-${index + 1}`;

/** A worker group may have any other name, also one that starts with `control-plane-`. */
export const isMemberName = (name: string): boolean => /^control-plane-\d+$/.test(name);

export function memberGroups(spec: ClusterSpec): MachineGroup[] {
  const { count, instanceType, etcdVolume, etcd, controllerManager, scheduler, ...fields } = spec.controlPlane;
  return Array.from({ length: count }, (_unused, memberIndex) => ({
    ...fields,
    name: memberName(memberIndex),
    role: 'control-plane',
    pool: CONTROL_PLANE,
    path: 'spec.controlPlane',
    memberIndex,
    instanceTypes: [instanceType],
    min: 1,
    max: 1,
    spot: false,
    targetGroupArns: [],
    // A member's volume and interface attach to one machine at a time.
    rollingUpdate: { maxSurge: 0, maxUnavailable: 1 },
  }));
}

export function workerGroups(spec: ClusterSpec): MachineGroup[] {
  return spec.workers.map((group, index) => ({
    ...group,
    role: 'worker',
    pool: group.name,
    path: `spec.workers[${index}]`,
  }));
}

export type OnDemandShare = NonNullable<WorkerGroup['onDemand']>;

export function onDemandShare({ spot, onDemand }: Pick<WorkerGroup, 'spot' | 'onDemand'>): OnDemandShare {
  return spot ? (onDemand ?? { base: 0, percent: 0 }) : { base: 0, percent: 100 };
}

/** How many of a group of this size are On-Demand. Auto Scaling rounds in their favour. */
export function onDemandAmong(size: number, { base, percent }: OnDemandShare): number {
  return Math.min(size, base) + Math.ceil((Math.max(0, size - base) * percent) / 100);
}

/** The members, then the worker groups. */
export function machineGroups(spec: ClusterSpec): MachineGroup[] {
  return [...memberGroups(spec), ...workerGroups(spec)];
}

/** The subnets that a group runs in. A member gets exactly one: members go round the zones in order. */
export function subnetsOfGroup<T extends { name: string; zone: string; type: 'public' | 'private'; id?: string }>(
  spec: ClusterSpec,
  group: Pick<MachineGroup, 'zones' | 'subnets' | 'memberIndex'>,
  subnets: readonly T[],
): T[] {
  const inZones = group.zones ? group.zones.flatMap((zone) => subnets.filter((each) => each.zone === zone)) : subnets;
  const hasPrivate = subnets.some((each) => each.type === 'private');
  const usualType = spec.network.egress !== 'public' && hasPrivate ? 'private' : 'public';
  const candidates = group.subnets
    ? group.subnets.flatMap((name) => inZones.filter((each) => each.name === name || each.id === name))
    : inZones.filter((each) => each.type === usualType);
  if (group.memberIndex === undefined) return [...new Set(candidates)];
  const oneInEachZone = candidates.filter((each) => candidates.find(({ zone }) => zone === each.zone) === each);
  const chosen = oneInEachZone[group.memberIndex % oneInEachZone.length];
  return chosen ? [chosen] : [];
}
