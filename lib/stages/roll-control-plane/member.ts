import { few } from '../../engine/causes';
import type { TaskContext } from '../../engine/task';
import type { DueMachine } from '../../inspect/machines/due';
import { groupsOf } from '../../inspect/machines/instances';
import { machinesToGo } from '../../inspect/machines/selection';
import { targetFailures } from '../../inspect/validation';
import { etcdFailures } from '../../inspect/validation/machines';
import type { MemberStatus } from '../../protocol/reports';
import { setMemberRegistered, targetHealth } from '../../resources/load-balancer/target-health';
import { done, type Outcome, pending } from '../../resources/shared/resource';
import { type MachineGroup, memberGroups } from '../../spec/groups';
import { launched, readBoots, servingMachines } from '../shared/boots';
import { untilStatus } from '../shared/command';
import { drain, terminateDrained } from '../shared/drain';
import { nodesReady } from '../shared/nodes';
import { inSequence } from '../shared/phases';

type Found = Exclude<Outcome, { status: 'done' }> | { status: 'done'; due: DueMachine[] };

/** The machines of these members that must go. That none must is known only once each member's machine is listed. */
export async function dueMembers(context: TaskContext, members: MachineGroup[]): Promise<Found> {
  const due = (await machinesToGo(context)).filter(({ group }) => members.some(({ name }) => name === group));
  for (const member of due.length > 0 ? [] : members) {
    const outcome = await launched(context, member);
    if (outcome.status !== 'done') return outcome;
  }
  return { status: 'done', due };
}

/** Every member votes, is a Ready node, and serves through the load balancer. */
function controlPlaneWell(context: TaskContext): Promise<Outcome> {
  const members = memberGroups(context.cluster.spec);
  return untilStatus(context, async (status) => {
    const failures = [...etcdFailures(members, status), ...(await targetFailures(context))];
    if (failures.length === 0) return nodesReady(context, members, status);
    return pending(`a healthy control plane: ${few(failures.map(({ message }) => message))}`);
  });
}

/** A load balancer goes on sending connections for a while after a target is taken out. */
async function trafficGone(context: TaskContext, { name }: MachineGroup): Promise<Outcome> {
  const inUse = (await targetHealth(context)).some(
    ({ member, state }) => member === name && (state === 'healthy' || state.endsWith('draining')),
  );
  return inUse ? pending(`the load balancer to stop sending to ${name}`) : done;
}

/** The other members keep the quorum without this one. */
function othersVote(context: TaskContext, member: MachineGroup, old: string): Promise<Outcome> {
  const others = memberGroups(context.cluster.spec).filter(({ name }) => name !== member.name);
  const judge = (status: MemberStatus): Outcome => {
    const failures = etcdFailures(others, status);
    return failures.length > 0 ? pending(`the other members: ${few(failures.map(({ message }) => message))}`) : done;
  };
  return untilStatus(context, judge, [old]);
}

async function replacementBooted(context: TaskContext, member: MachineGroup, old: string): Promise<Outcome> {
  const outcome = await launched(context, member);
  if (outcome.status !== 'done') return outcome;
  const machines = servingMachines([member], await groupsOf(context)).filter(({ id }) => id !== old);
  const boots = await readBoots(context, machines);
  return boots.failure ?? (boots.booted.length > 0 ? done : pending(few(boots.waits) || `a new ${member.name}`));
}

/** Replaces one member's machine. Its volume and address stay, so etcd's membership does not change. */
export async function rollMember(context: TaskContext, member: MachineGroup): Promise<Outcome> {
  const { memo, cluster } = context;
  if (memo.old === undefined) {
    const found = await dueMembers(context, [member]);
    if (found.status !== 'done') return found;
    memo.old = found.due[0]?.id;
  }
  if (typeof memo.old !== 'string') return done;
  const old = memo.old;
  // An only member has no other to take its traffic or its pods.
  const withPeers = (part: () => Promise<Outcome>) => async (): Promise<Outcome> =>
    cluster.spec.controlPlane.count > 1 ? part() : done;
  return inSequence(context, 'member', {
    well: () => controlPlaneWell(context),
    drain: withPeers(() => drain(context, [old])),
    deregister: withPeers(() => setMemberRegistered(context, member.name, false).then(() => done)),
    traffic: withPeers(() => trafficGone(context, member)),
    quorum: withPeers(() => othersVote(context, member, old)),
    terminate: () => terminateDrained(context, [old]),
    boot: () => replacementBooted(context, member, old),
    register: withPeers(() => setMemberRegistered(context, member.name, true).then(() => done)),
    wellAgain: () => controlPlaneWell(context),
  });
}
