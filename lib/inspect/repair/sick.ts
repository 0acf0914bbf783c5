// Which machines are not Ready nodes, since when, and whether that has lasted too long.

import { shortened } from '../../phrases';
import type { BootReport, MemberStatus, NodeStatus } from '../../protocol/reports';
import type { Group } from '../../resources/compute/instances';
import type { ReadContext } from '../../resources/shared/resource';
import { type MachineGroup, machineGroups } from '../../spec/groups';
import type { ClusterSpec } from '../../spec/schema';
import { seconds } from '../../spec/values/durations';
import { groupNamed, isServing } from '../machines/instances';
import { ageInSeconds, isFresh, readBoot } from '../machines/reports';
import { isWell } from '../machines/well';

/** So many boot reports are read, so that calls do not grow with the cluster. */
const MAX_BOOTS_READ = 20;
/** The phases of a boot in which the kubelet registers its node. Those before may rightly take long. */
const JOINING = ['join', 'node'];

export interface Machine {
  id: string;
  group: MachineGroup;
}

export interface UnreadyMachine extends Machine {
  since: string;
  /** Completes "i-0abc of default …". */
  symptom: string;
  /** How long that may last. */
  limit: string;
  overdue: boolean;
  /** It has no node yet, and its boot is still within its time. */
  booting: boolean;
}

export function machinesInService(spec: ClusterSpec, groups: Group[]): Machine[] {
  return machineGroups(spec).flatMap((group) =>
    (groupNamed(groups, group.name)?.instances.filter(isServing) ?? []).map(({ id }) => ({ id, group })),
  );
}

/** Those that are fresh, and from a machine that is in service. */
export function currentStatuses(statuses: MemberStatus[], groups: Group[]): MemberStatus[] {
  const serves = ({ member, instanceId }: MemberStatus): boolean =>
    groupNamed(groups, member)?.instances.some((each) => each.id === instanceId && isServing(each)) ?? false;
  return statuses.filter((status) => isFresh(status) && serves(status));
}

/** A node has its instance's name, and may lack a provider id until the cloud controller has seen it. */
export function nodeOf({ nodes }: MemberStatus, id: string): NodeStatus | undefined {
  return nodes?.find(({ instanceId, name }) => (instanceId ?? name) === id);
}

export function describeSickness({ id, group, symptom }: UnreadyMachine): string {
  return `${id} of ${group.name} ${symptom}`;
}

/** Machines write these times, so one that cannot be read or lies ahead is not used. */
function pastTime(time: string | undefined): string | undefined {
  return time && ageInSeconds(time) >= 0 ? new Date(time).toISOString() : undefined;
}

const quoted = (text: unknown): string => (text ? ` (${shortened(String(text), 150)})` : '');

type Finding = Pick<UnreadyMachine, 'since' | 'symptom' | 'limit'>;

function ofNode(spec: ClusterSpec, node: NodeStatus, firstSeen: string): Finding {
  const since = pastTime(node.unreadySince) ?? firstSeen;
  return {
    since,
    symptom: `has not been Ready since ${since}${quoted(node.reason)}`,
    limit: spec.autoRepair.unreadyFor,
  };
}

function ofBoot(spec: ClusterSpec, boot: BootReport | undefined, firstSeen: string): Finding {
  const limit = spec.autoRepair.unreadyFor;
  if (boot?.status === 'done') return { since: firstSeen, symptom: `has had no node since ${firstSeen}`, limit };
  const phase = boot?.phases.at(-1);
  if (boot?.status === 'failed') {
    const symptom = `has never joined: its boot failed${quoted(boot.error?.message)}`;
    return { since: pastTime(boot.updatedAt) ?? firstSeen, symptom, limit };
  }
  if (phase && JOINING.includes(phase.name)) {
    const since = pastTime(phase.startedAt) ?? firstSeen;
    return { since, symptom: `has never joined, though it has tried since ${since}${quoted(boot?.waitingFor)}`, limit };
  }
  const symptom = `has never joined: its boot has not ended since ${firstSeen}${quoted(phase && `in phase ${phase.name}`)}`;
  return { since: firstSeen, symptom, limit: spec.timeouts.bootstrap };
}

/** By one member's list of the nodes. Where that has no time, it goes by when a sweep first saw the machine so. */
export function unreadyMachines(
  context: ReadContext,
  machines: Machine[],
  view: MemberStatus,
): Promise<UnreadyMachine[]> {
  const { spec } = context.cluster;
  const unready = machines.filter(({ id }) => !isWell(spec, nodeOf(view, id)));
  const judge = async (machine: Machine, index: number): Promise<UnreadyMachine> => {
    const node = nodeOf(view, machine.id);
    const boot = node || index >= MAX_BOOTS_READ ? undefined : await readBoot(context, machine.id);
    const firstSeen = context.lifecycle.autoRepair?.unready?.[machine.id] ?? new Date().toISOString();
    const finding = node ? ofNode(spec, node, firstSeen) : ofBoot(spec, boot, firstSeen);
    const overdue = ageInSeconds(finding.since) >= seconds(finding.limit);
    return { ...machine, ...finding, overdue, booting: !node && !overdue && boot?.status !== 'failed' };
  };
  return Promise.all(unready.map(judge));
}
