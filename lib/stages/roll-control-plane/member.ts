import type { TaskContext } from '../../engine/task';
import type { DueMachine } from '../../inspect/machines/due';
import { excusedIds, excusedMembers } from '../../inspect/machines/excused';
import { groupsOf } from '../../inspect/machines/instances';
import { readServingStatuses } from '../../inspect/machines/reports';
import { machinesToGo } from '../../inspect/machines/selection';
import { few } from '../../phrases';
import { agentCan } from '../../protocol/agent-features';
import { LEAVE_SECONDS } from '../../protocol/commands';
import { shipsAuditLog } from '../../resources/audit/log-groups';
import { setMemberRegistered } from '../../resources/load-balancer/target-health';
import type { Memo } from '../../resources/shared/resource';
import { done, type Outcome, pending } from '../../resources/shared/resource';
import type { MachineGroup } from '../../spec/groups';
import { launched, readBoots, servingMachines } from '../shared/boots';
import { runCommand } from '../shared/command';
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
import { auditLogShipped } from './audit-log';
import { holdLaunch, launchOnceGone } from './launch';

interface MemberMemo extends Memo {
  old?: string;
  leaves?: boolean;
  /** When the load balancer stopped sending to it, though it is still registered. */
  leftAt?: number;
}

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

/** A sick member may take no command, and none stops its API server while another is sick. */
async function canLeave(context: TaskContext, member: MachineGroup, old: string): Promise<boolean> {
  if (!agentCan(context.cluster, 'stand-down')) return false;
  const [excused, serving] = await Promise.all([excusedMembers(context), readServingStatuses(context)]);
  const serves = serving.some(({ instanceId }) => instanceId === old);
  return serves && excused.every((name) => name === member.name);
}

/** A member that cannot do this is deregistered instead, which takes minutes each way. */
async function leave(context: TaskContext<MemberMemo>, member: MachineGroup, old: string): Promise<Outcome> {
  const { operation, memo } = context;
  memo.leaves ??= await canLeave(context, member, old);
  if (!memo.leaves) return done;
  const purpose = `the load balancer to stop sending to ${member.name}`;
  const answer = await runCommand(context, 'leave', () => ({ lease: operation.lease }), purpose, { on: old });
  if (answer.status === 'pending') return answer;
  memo.leftAt = answer.status === 'done' && answer.result.left ? context.clock : undefined;
  return done;
}

/** Replaces one member's machine. Its volume and address stay, so etcd's membership does not change. */
export async function rollMember(context: TaskContext<MemberMemo>, member: MachineGroup): Promise<Outcome> {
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
  const unlessLeft = (phase: TaskPhase): TaskPhase =>
    withPeers({ ...phase, poll: async () => (memo.leftAt === undefined ? phase.poll() : done) });
  const isExcused = excusedIds(context).includes(old);
  const quorumKept = async (): Promise<Outcome> => {
    const outcome = await (isExcused ? majorityRemains : othersVote)(context, member, old);
    if (outcome.status !== 'done' || context.clock - (memo.leftAt ?? Infinity) < LEAVE_SECONDS / 2) return outcome;
    Object.assign(memo, { leftAt: undefined, part: 'leave' });
    return pending(`${member.name} to leave again, as its API server may be back`);
  };
  const settingsTaken = async (): Promise<Outcome> => {
    const outcome = await restartReplacement(context, member.name);
    // It serves with its earlier settings, so the load balancer must not go on without it.
    if (outcome.status === 'failed') await register(true);
    return outcome;
  };
  const terminate = async (): Promise<Outcome> => {
    // An only member can get here in the invocation that ended the tasks before this one. Those are stored when it ends.
    if (context.operation.tasks[context.taskKey]?.looks === 0) return pending('the roll to store its progress', 1);
    await holdLaunch(context, member);
    return terminateDrained(context, [old]);
  };
  const shipped = async (): Promise<Outcome> => {
    const outcome = await auditLogShipped(context, old);
    if (outcome.status === 'failed') await register(true);
    return outcome;
  };
  const shipping = (name: string): TaskPhase[] =>
    shipsAuditLog(cluster.spec) ? [{ name, doing: 'shipping its audit log', poll: shipped }] : [];
  const well = { name: 'well', doing: 'checking the control plane' };
  return inPhases(context, 'member', `${old} of ${member.name}`, [
    isExcused
      ? withPeers({ ...well, poll: () => othersWell(context) })
      : { ...well, poll: () => controlPlaneWell(context, old) },
    ...shipping('audit'),
    withPeers({ name: 'drain', doing: 'draining', poll: () => drain(context, [old]) }),
    withPeers({ name: 'leave', doing: 'failing its health check', poll: () => leave(context, member, old) }),
    unlessLeft({ name: 'deregister', doing: 'leaving the load balancer', poll: () => register(false) }),
    unlessLeft({ name: 'traffic', doing: 'waiting for its traffic to end', poll: () => trafficGone(context, member) }),
    ...shipping('auditAgain'),
    withPeers({ name: 'quorum', doing: "checking the others' quorum", poll: quorumKept }),
    { name: 'terminate', doing: 'terminating', poll: terminate },
    { name: 'gone', doing: 'waiting for it to end', poll: () => launchOnceGone(context, old) },
    { name: 'boot', doing: 'booting its replacement', poll: () => replacementBooted(context, member, old) },
    { name: 'settings', doing: "checking its replacement's settings", poll: settingsTaken },
    unlessLeft({ name: 'register', doing: 'registering its replacement', poll: () => register(true) }),
    { name: 'wellAgain', doing: 'checking the control plane again', poll: () => controlPlaneSteady(context) },
  ]);
}
