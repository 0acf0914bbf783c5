// Which machines must go, and why. The roll, validation and the plan all ask here, so they cannot disagree.
// A machine is judged against the blueprint and the stored state, never against its group's present settings, so a
// plan can ask about a spec that has not been applied.
import { emptyAnswer } from '../../aws/errors';
import type { Run } from '../../engine/task';
import type { Group, GroupInstance } from '../../resources/compute/instances';
import { instances } from '../../resources/compute/kinds';
import { subnetsOf } from '../../resources/compute/placement';
import { subnetRef } from '../../resources/network/refs';
import { lookUp } from '../../resources/shared/ec2-kind';
import { isOfKind } from '../../resources/shared/keys';
import { knownValue } from '../../resources/shared/refs';
import type { ReadContext } from '../../resources/shared/resource';
import { type MachineGroup, machineGroups, workerGroups } from '../../spec/groups';
import { isBegun, isChosenForRepair, isMarked } from '../record/marks';
import { describeInstances, groupsOf, isLeaving, isOutdated } from './instances';

export interface DueMachine {
  id: string;
  /** As in the spec: `default`, `control-plane-1`. */
  group: string;
  action: 'replace' | 'remove';
  /** The first that applies, in this order. `begun` and `marked` are left only for a machine that fits the spec. */
  cause: 'removed' | 'template' | 'type' | 'zone' | 'subnet' | 'begun' | 'marked';
  /** For people: "its group has left the spec". */
  reason: string;
}

/** It does not fit the spec, and so may use what has left the spec. */
export const isMisfit = ({ cause }: DueMachine): boolean => cause !== 'begun' && cause !== 'marked';

const USED_BY_MACHINES = [
  'subnet',
  'route-table',
  'route',
  'nat-gateway',
  'nat-address',
  'internet-gateway',
  'security-group',
  'security-rules',
  'role',
  'instance-profile',
  'instance-group',
  'launch-template',
  'machine-config',
];

/** Whether a resource of this kind, or with this key, stays for as long as any machine is a misfit. */
export const holdsOnTo = (key: string): boolean => USED_BY_MACHINES.some((kind) => isOfKind(key, kind));

type Judge = Pick<ReadContext, 'cluster' | 'state' | 'lifecycle'>;
type Why = Pick<DueMachine, 'cause' | 'reason'>;
/** Subnet ids, by instance id. */
type Placements = Map<string, string | undefined>;

/** Auto Scaling tells only a machine's zone. Members are left out, since their interfaces fix their subnets. */
async function readPlacements({ cluster }: Judge, groups: Group[]): Promise<Placements> {
  const workers = workerGroups(cluster.spec).map(({ name }) => name);
  const machines = groups
    .filter(({ name }) => workers.includes(name))
    .flatMap((group) => group.instances.filter((each) => !isLeaving(each)));
  const described = await describeInstances(machines.map(({ id }) => id));
  const placements: Placements = new Map(described.map(({ InstanceId = '', SubnetId }) => [InstanceId, SubnetId]));
  // EC2 may not list yet what is still being launched.
  const unlisted = machines.filter((each) => !placements.has(each.id) && !each.lifecycleState.startsWith('Pending'));
  for (const { id } of unlisted) {
    const seen = await lookUp(instances, id);
    if (!seen) throw emptyAnswer(`a look-up of ${id}`);
    if (seen !== 'gone') placements.set(id, seen.item.SubnetId);
  }
  return placements;
}

function misfit(context: Judge, wanted: MachineGroup, instance: GroupInstance, subnetId?: string): Why | undefined {
  const { instanceType, zone } = instance;
  if (isOutdated(context, wanted.name, instance)) {
    return { cause: 'template', reason: "it was launched with other settings than its group's" };
  }
  if (instanceType && !wanted.instanceTypes.includes(instanceType)) {
    return { cause: 'type', reason: `its type, ${instanceType}, is not one of its group's` };
  }
  const subnets = subnetsOf(context.cluster, wanted);
  if (subnets.length === 0) return undefined;
  if (zone && !subnets.some((subnet) => subnet.zone === zone)) {
    return { cause: 'zone', reason: `its zone, ${zone}, is not one of its group's` };
  }
  if (subnetId && !subnets.some((subnet) => knownValue(context, subnetRef(context.cluster, subnet)) === subnetId)) {
    return { cause: 'subnet', reason: `its subnet, ${subnetId}, is not one of its group's` };
  }
  return undefined;
}

function leftByRoll(context: Judge, id: string): Why | undefined {
  if (isBegun(context, id)) return { cause: 'begun', reason: 'an unfinished operation has begun to drain it' };
  if (isChosenForRepair(context, id)) return { cause: 'marked', reason: 'an auto repair has chosen it' };
  return isMarked(context, id) ? { cause: 'marked', reason: 'an unfinished roll has chosen it' } : undefined;
}

function judgeMachines(context: Judge, groups: Group[], placements: Placements): DueMachine[] {
  const wantedGroups = machineGroups(context.cluster.spec);
  return groups.flatMap(({ name: group, deleting, instances: machines }) => {
    const wanted = wantedGroups.find(({ name }) => name === group);
    return (deleting ? [] : machines.filter((each) => !isLeaving(each))).flatMap((instance): DueMachine[] => {
      const { id } = instance;
      if (!wanted) return [{ id, group, action: 'remove', cause: 'removed', reason: 'its group has left the spec' }];
      const why = misfit(context, wanted, instance, placements.get(id)) ?? leftByRoll(context, id);
      return why ? [{ id, group, action: 'replace', ...why }] : [];
    });
  });
}

/** All that an apply of the context's blueprint would replace or remove. `groups` are from `clusterGroups`. */
export async function dueMachines(context: Judge, groups: Group[]): Promise<DueMachine[]> {
  return judgeMachines(context, groups, await readPlacements(context, groups));
}

/** The same within an operation, whose invocation asks AWS only once. */
export async function dueInRun(run: Run): Promise<DueMachine[]> {
  const groups = await groupsOf(run);
  return judgeMachines(run, groups, await run.once('placements', () => readPlacements(run, groups)));
}
