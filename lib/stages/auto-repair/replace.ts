// Draining and ending the sick machine. Its group launches the replacement.

import type { TaskContext } from '../../engine/task';
import type { Cause } from '../../failure';
import { goneInstances, groupsOf, isServing } from '../../inspect/machines/instances';
import { readStatuses } from '../../inspect/machines/reports';
import { majorityHold } from '../../inspect/repair/holds';
import { currentStatuses } from '../../inspect/repair/sick';
import type { MemberStatus } from '../../protocol/reports';
import { setMemberRegistered } from '../../resources/load-balancer/target-health';
import { secondsSince } from '../../resources/shared/create-once';
import { done, type Memo, type Outcome, pending } from '../../resources/shared/resource';
import { type MachineGroup, machineGroups } from '../../spec/groups';
import { runCommand } from '../shared/command';
import { drain, terminateDrained } from '../shared/drain';
import { trafficGone } from '../shared/member-traffic';
import { askOthers, heldBack, sickMachineOf, withPatient } from '../shared/patient';
import { inPhases, type TaskPhase } from '../shared/phases';
import { replacementReady } from './replacement';

/** One look that misses a status must not end a repair whose node is drained already. */
const HOLD_SECONDS = 30;

interface RepairMemo extends Memo {
  group?: string;
  /** The group's machines before the repair. */
  before?: string[];
  /** Why the drain did not end. */
  undrained?: Cause;
}

type Context = TaskContext<RepairMemo>;

async function drainToDeadline(context: Context, id: string): Promise<Outcome> {
  const outcome = await drain(context, [id]);
  if (outcome.status !== 'failed') return outcome;
  context.memo.undrained = outcome.cause;
  return done;
}

/** A cordoned node takes no pods, so it goes even if it has recovered: unless it still has pods, which then serve. */
async function mayEnd(context: Context, group: MachineGroup, id: string, status: MemberStatus): Promise<Outcome> {
  const groups = await groupsOf(context);
  if (!groups.some(({ instances }) => instances.some((each) => each.id === id && isServing(each)))) return done;
  return withPatient(context, status, [], async (patient) => {
    const { record, memo } = context;
    const statuses = currentStatuses([status, ...(await readStatuses(context))], groups);
    const hold = patient ? patient.hold : majorityHold({ record, statuses, view: status }, { id, group });
    if (hold && secondsSince(context, 'heldSince') < HOLD_SECONDS) return pending(`another look, as ${hold.why}`);
    if (hold) return heldBack({ id }, hold);
    if (!patient && memo.undrained) {
      const why = `it is Ready again, and still has pods. ${memo.undrained.message.replace(/\.$/, '')}`;
      return heldBack({ id }, { why, remedy: 'It stays cordoned until `slipway apply` replaces it' });
    }
    if (!patient) context.note(`${id} became Ready again after it was cordoned, and is replaced all the same.`);
    if (memo.undrained) context.note(`${id} is ended with pods on it. ${memo.undrained.message}`);
    return done;
  });
}

async function lastCheck(context: Context, group: MachineGroup, id: string): Promise<Outcome> {
  const outcome = await askOthers(context, (status) => mayEnd(context, group, id, status));
  if (outcome.status === 'failed' && group.role !== 'worker') await setMemberRegistered(context, group.name, true);
  return outcome;
}

/** Removing a node lets its pods and their volumes move, which is safe only once the machine has stopped. */
async function stopped(id: string): Promise<Outcome> {
  return (await goneInstances([id])).length > 0 ? done : pending(`${id} to stop`);
}

function phasesOf(context: Context, group: MachineGroup, id: string): TaskPhase[] {
  const register = (wanted: boolean): Promise<Outcome> =>
    setMemberRegistered(context, group.name, wanted).then(() => done);
  const ofMember = (...phases: TaskPhase[]): TaskPhase[] => (group.role === 'worker' ? [] : phases);
  const removeNode = (): Promise<Outcome> =>
    runCommand(context, 'remove-nodes', () => ({ instanceIds: [id] }), 'its node to be removed', [id]);
  const replaced = (): Promise<Outcome> => replacementReady(context, group, context.memo.before ?? []);
  return [
    { name: 'drain', doing: 'draining', poll: () => drainToDeadline(context, id) },
    ...ofMember(
      { name: 'deregister', doing: 'leaving the load balancer', poll: () => register(false) },
      { name: 'traffic', doing: 'waiting for its traffic to end', poll: () => trafficGone(context, group) },
    ),
    { name: 'check', doing: 'checking that it may be ended', poll: () => lastCheck(context, group, id) },
    { name: 'terminate', doing: 'terminating', poll: () => terminateDrained(context, [id]) },
    // At once, so that a replacement which boots only after the repair has ended still gets traffic.
    ...ofMember({ name: 'register', doing: 'registering its address again', poll: () => register(true) }),
    { name: 'stopped', doing: 'waiting for it to stop', poll: () => stopped(id) },
    { name: 'node', doing: 'removing its node', poll: removeNode },
    { name: 'replacement', doing: 'waiting for its replacement', poll: replaced },
  ];
}

export async function replaceSickMachine(context: Context): Promise<Outcome> {
  const { memo, cluster, lifecycle } = context;
  const id = sickMachineOf(context);
  if (!memo.group) {
    // Preflight has found it well.
    if (!lifecycle.autoRepair?.unready?.[id]) return done;
    const holder = (await groupsOf(context)).find(({ instances }) => instances.some((each) => each.id === id));
    Object.assign(memo, { group: holder?.name, before: holder?.instances.map((each) => each.id) });
    await context.remember();
  }
  const group = machineGroups(cluster.spec).find(({ name }) => name === memo.group);
  if (!group) {
    context.note(`${id} has left its group, so nothing was replaced.`);
    return done;
  }
  const sequence = group.role === 'worker' ? 'workers' : 'member';
  return inPhases(context, sequence, `${id} of ${group.name}`, phasesOf(context, group, id));
}
