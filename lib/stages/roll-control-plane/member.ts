import type { TaskContext } from '../../engine/task';
import type { DueMachine } from '../../inspect/machines/due';
import { excusedIds } from '../../inspect/machines/excused';
import { groupsOf } from '../../inspect/machines/instances';
import { machinesToGo } from '../../inspect/machines/selection';
import { few } from '../../phrases';
import { setMemberRegistered } from '../../resources/load-balancer/target-health';
import type { Memo } from '../../resources/shared/resource';
import { done, type Outcome, pending } from '../../resources/shared/resource';
import type { MachineGroup } from '../../spec/groups';
import { launched, readBoots, servingMachines } from '../shared/boots';
import {
  controlPlaneSteady,
  controlPlaneWell,
  majorityRemains,
  othersVote,
  othersWell,
} from '../shared/control-plane-health';
import { drain, terminateDrained } from '../shared/drain';
import { trafficGone } from '../shared/member-traffic';
import type { TaskPhase } from '../shared/phases';
import { inPhases } from '../shared/phases';
import { restartReplacement } from '../shared/restart';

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

async function replacementBooted(context: TaskContext, member: MachineGroup, old: string): Promise<Outcome> {
  const outcome = await launched(context, member);
  if (outcome.status !== 'done') return outcome;
  const machines = servingMachines([member], await groupsOf(context)).filter(({ id }) => id !== old);
  const boots = await readBoots(context, machines);
  return boots.failure ?? (boots.booted.length > 0 ? done : pending(few(boots.waits) || `a new ${member.name}`));
}

/** Replaces one member's machine. Its volume and address stay, so etcd's membership does not change. */
export async function rollMember(
  context: TaskContext<Memo & { old?: string }>,
  member: MachineGroup,
): Promise<Outcome> {
  const { memo, cluster } = context;
  if (memo.old === undefined) {
    const found = await dueMembers(context, [member]);
    if (found.status !== 'done') return found;
    memo.old = found.due[0]?.id;
  }
  const { old } = memo;
  if (old === undefined) return done;
  const register = (wanted: boolean): Promise<Outcome> =>
    setMemberRegistered(context, member.name, wanted).then(() => done);
  // An only member has no other to take its traffic or its pods.
  const withPeers = (phase: TaskPhase): TaskPhase =>
    cluster.spec.controlPlane.count > 1
      ? phase
      : { ...phase, doing: `not ${phase.doing}, as the only member`, poll: async () => done };
  const isExcused = excusedIds(context).includes(old);
  const quorumKept = (): Promise<Outcome> => (isExcused ? majorityRemains : othersVote)(context, member, old);
  const settingsTaken = async (): Promise<Outcome> => {
    const outcome = await restartReplacement(context, member.name);
    // It serves with its earlier settings, so the load balancer must not go on without it.
    if (outcome.status === 'failed') await register(true);
    return outcome;
  };
  const well = { name: 'well', doing: 'checking the control plane' };
  return inPhases(context, 'member', `${old} of ${member.name}`, [
    isExcused
      ? withPeers({ ...well, poll: () => othersWell(context) })
      : { ...well, poll: () => controlPlaneWell(context, old) },
    withPeers({ name: 'drain', doing: 'draining', poll: () => drain(context, [old]) }),
    withPeers({ name: 'deregister', doing: 'leaving the load balancer', poll: () => register(false) }),
    withPeers({ name: 'traffic', doing: 'waiting for its traffic to end', poll: () => trafficGone(context, member) }),
    withPeers({ name: 'quorum', doing: "checking the others' quorum", poll: quorumKept }),
    { name: 'terminate', doing: 'terminating', poll: () => terminateDrained(context, [old]) },
    { name: 'boot', doing: 'booting its replacement', poll: () => replacementBooted(context, member, old) },
    { name: 'settings', doing: "checking its replacement's settings", poll: settingsTaken },
    withPeers({ name: 'register', doing: 'registering its replacement', poll: () => register(true) }),
    { name: 'wellAgain', doing: 'checking the control plane again', poll: () => controlPlaneSteady(context) },
  ]);
}
