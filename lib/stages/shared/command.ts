// Seeing one agent command through, over as many polls as it takes.

import type { Permission } from '../../aws/permission';
import type { TaskContext } from '../../engine/task';
import { Missing } from '../../failure';
import { excusedIds } from '../../inspect/machines/excused';
import { groupsOf, isServing } from '../../inspect/machines/instances';
import type { Verb, Verbs } from '../../protocol/commands';
import { keys } from '../../protocol/layout';
import type { LeaseMark } from '../../protocol/machine-config';
import type { MemberStatus } from '../../protocol/reports';
import type { Group } from '../../resources/compute/instances';
import { onObjects } from '../../resources/identity/permissions';
import type { Memo } from '../../resources/shared/resource';
import { type Outcome, pending, type ReadContext } from '../../resources/shared/resource';
import { sha256 } from '../../sha256';
import type { StackSettings } from '../../stack-settings';
import { type Aim, commandPermissions, type Delivery, deliveryEnd, readCommand, sendCommand } from './delivery';
import { noteRunningVersions } from './running-versions';
import {
  abandon,
  cameTooLate,
  hasArrived,
  MARK_SECONDS,
  notDelivered,
  PROBE_SECONDS,
  probe,
  undeliveredCause,
  withdraw,
} from './undelivered';

/** SSM is asked about a command only once its result is this late, and then only this often. */
const PATIENCE_SECONDS = MARK_SECONDS;
/** How long an operation goes on trying the one member that must run a command, and how long trying any member. */
const UNDELIVERED_SECONDS = { aimed: 110, any: 300 };
const MARK_ATTEMPTS = 3;

/** What is kept between polls. */
export interface CommandMemo {
  attempt?: number;
  delivery?: Delivery;
  checkedAt?: number;
  /** Whether the member is known to have received this attempt, and when it was probed to find that out. */
  arrived?: boolean;
  probedAt?: number;
  /** Since when no attempt has arrived, and where they were sent. */
  undelivered?: { since: number; to: string[] };
  /** Why the last attempt came to nothing, and where. */
  lastProblem?: string;
  lastMember?: string;
}

export interface CommandsMemo extends Memo, Partial<Record<`command/${Verb}`, CommandMemo>> {
  /** What the last status lacked. */
  lacking?: string;
}

export interface Command<V extends Verb> extends Aim {
  /** Unique to this use. Attempts are numbered after it. */
  idPrefix: string;
  verb: V;
  args: () => Verbs[V]['args'] | Promise<Verbs[V]['args']>;
  /** Completes "waiting for …". */
  purpose: string;
  lease?: number;
  beforeSending?: () => Promise<void>;
  /** Without this, a command that cannot be delivered is tried for as long as it is followed. */
  giveUpAfterSeconds?: number;
}

export type Answer<T> = Exclude<Outcome, { status: 'done' }> | { status: 'done'; result: T };

type Sender = ReadContext & { clock: number; groups: () => Promise<Group[]> };

function noteUndelivered(memo: CommandMemo, instanceId: string, since: number): void {
  const before = memo.undelivered ?? { since, to: [] };
  memo.undelivered = { since: before.since, to: [...new Set([...before.to, instanceId])] };
}

/** Takes back an attempt that shows no sign of having arrived, once the member has had its time. */
async function withdrawn(context: Sender, memo: CommandMemo, id: string, delivery: Delivery): Promise<boolean> {
  memo.arrived ||= await hasArrived(context, id, delivery);
  if (!memo.arrived && memo.probedAt === undefined) {
    await probe(context, delivery);
    memo.probedAt = context.clock;
  }
  if (!memo.arrived && context.clock - (memo.probedAt ?? context.clock) >= PROBE_SECONDS) {
    memo.arrived = !(await withdraw(context, id, delivery));
    if (!memo.arrived) noteUndelivered(memo, delivery.instanceId, (memo.probedAt ?? 0) - MARK_SECONDS);
    return !memo.arrived;
  }
  if (memo.arrived) memo.undelivered = undefined;
  return false;
}

async function lostBecause(
  context: Sender,
  memo: CommandMemo,
  id: string,
  delivery: Delivery,
): Promise<string | undefined> {
  const serving = (await context.groups()).flatMap(({ instances }) => instances.filter(isServing));
  if (!serving.some(({ id }) => id === delivery.instanceId)) {
    await abandon(context, id, delivery);
    return `${delivery.instanceId} went away`;
  }
  const end = await deliveryEnd(delivery);
  if (end) return `the agent on ${delivery.instanceId} gave no result (${end})`;
  return (await withdrawn(context, memo, id, delivery)) ? notDelivered(delivery.instanceId) : undefined;
}

function endAttempt(memo: CommandMemo, lastProblem?: string): void {
  const lastMember = lastProblem && memo.delivery?.instanceId;
  const attempt = (memo.attempt ?? 0) + 1;
  Object.assign(memo, {
    attempt,
    delivery: undefined,
    arrived: undefined,
    probedAt: undefined,
    lastProblem,
    lastMember,
  });
}

/** Sends, reads, and sends again where the member was lost or not reached, or the cluster was only not ready yet. */
export async function followCommand<V extends Verb>(
  context: Sender,
  memo: CommandMemo,
  command: Command<V>,
): Promise<Answer<Verbs[V]['result']>> {
  const { verb, lease, purpose, on, giveUpAfterSeconds = Infinity } = command;
  const id = (): string => `${command.idPrefix}-${memo.attempt ?? 0}`;
  const wait = (what: string): Answer<never> =>
    pending(memo.lastProblem ? `${what} (last try: ${memo.lastProblem})` : what) as Answer<never>;

  // One member's answer must not pass for another's.
  if (on && memo.delivery && memo.delivery.instanceId !== on) {
    await abandon(context, id(), memo.delivery);
    endAttempt(memo);
  }
  if (on && memo.undelivered?.to.some((each) => each !== on)) memo.undelivered = undefined;
  if (memo.delivery) {
    const late = context.clock - (memo.checkedAt ?? 0) >= PATIENCE_SECONDS;
    // Asked before the result is read, so that a result written in between is not missed.
    const lost = late ? await lostBecause(context, memo, id(), memo.delivery) : undefined;
    if (late) memo.checkedAt = context.clock;
    const reply = await readCommand<V>(context, id());
    if (!reply && !lost) return wait(purpose);
    if (reply) memo.undelivered = undefined;
    endAttempt(memo, reply?.status === 'failed' ? reply.error.message : reply ? undefined : lost);
    if (reply?.status === 'succeeded') return { status: 'done', result: reply.result };
    if (reply && !reply.retryable && !cameTooLate(reply)) return { status: 'failed', cause: reply.error };
  }
  if (memo.undelivered && context.clock - memo.undelivered.since >= giveUpAfterSeconds) {
    const cause = undeliveredCause(context.cluster.name, memo.undelivered.to);
    memo.undelivered = undefined;
    return { status: 'failed', cause };
  }
  const avoid = [...(command.avoid ?? []), ...(memo.lastMember ? [memo.lastMember] : [])];
  const request = { id: id(), verb, args: await command.args(), lease };
  await command.beforeSending?.();
  memo.delivery = await sendCommand(context, request, { groups: await context.groups(), avoid, on });
  memo.checkedAt = context.clock;
  if (memo.delivery) return wait(purpose);
  if (on) noteUndelivered(memo, on, context.clock);
  return wait(`${on ?? 'a control-plane member'} to be reachable through Systems Manager`);
}

/**
 * Tells the members which operation may command them. An invocation can outlive its operation, so it checks its lease
 * after reading the mark, and writes only over what it read: it can never take back a later mark.
 */
async function markLease(context: TaskContext): Promise<void> {
  const { bucket, cluster, operation } = context;
  const mark: LeaseMark = { number: operation.lease, runningSince: operation.startedAt };
  for (let attempt = 0; attempt < MARK_ATTEMPTS; attempt++) {
    const stored = await bucket.read(keys.lease(cluster.id));
    if (stored?.body.toString() === JSON.stringify(mark)) return;
    await context.remember();
    const condition = stored ? { ifMatch: stored.etag } : { ifAbsent: true };
    if (await bucket.writeJson(keys.lease(cluster.id), mark, condition)) return;
  }
  const hint = 'Run the command again.';
  throw new Missing('Busy', "The lease's mark in the bucket kept changing.", hint);
}

/**
 * A command of this task, under its operation's lease. Called again after it is done, it runs again. It fails with
 * `CommandUndelivered` if the member in `aim.on`, or else any member, cannot be reached. A list means `aim.avoid`.
 */
export function runCommand<V extends Verb>(
  context: TaskContext<CommandsMemo>,
  verb: V,
  args: Command<V>['args'],
  purpose: string,
  aim: Aim | string[] = {},
): Promise<Answer<Verbs[V]['result']>> {
  const { on, avoid }: Aim = Array.isArray(aim) ? { avoid: aim } : aim;
  const giveUpAfterSeconds = UNDELIVERED_SECONDS[on ? 'aimed' : 'any'];
  const { operation, memo, taskKey } = context;
  const slot: `command/${Verb}` = `command/${verb}`;
  memo[slot] ??= {};
  const idPrefix = `${operation.id}-${verb}-${sha256(taskKey).slice(0, 8)}`;
  const beforeSending = (): Promise<void> => markLease(context);
  const command = {
    idPrefix,
    verb,
    args,
    purpose,
    lease: operation.lease,
    on,
    avoid: [...(avoid ?? []), ...excusedIds(context)],
    giveUpAfterSeconds,
    beforeSending,
  };
  return followCommand({ ...context, groups: () => groupsOf(context) }, memo[slot], command);
}

/**
 * Asks a member what it sees, until `judge` is content. The next question goes out as soon as an answer falls short,
 * and the wait keeps saying what was lacking.
 */
export async function untilStatus(
  context: TaskContext<CommandsMemo>,
  judge: (status: MemberStatus) => Promise<Outcome> | Outcome,
  aim?: Aim | string[],
): Promise<Outcome> {
  const { memo } = context;
  const ask = (): Promise<Answer<MemberStatus>> => runCommand(context, 'status', () => ({}), "a member's status", aim);
  const answer = await ask();
  if (answer.status === 'failed') return answer;
  if (answer.status === 'pending') return memo.lacking ? pending(memo.lacking) : answer;
  await noteRunningVersions(context, answer.result);
  const outcome = await judge(answer.result);
  memo.lacking = outcome.status === 'pending' ? outcome.waitingFor.slice(0, 2_000) : undefined;
  if (outcome.status === 'pending') await ask();
  return outcome;
}

export function runCommandPermissions(stack: StackSettings): Permission[] {
  return [...commandPermissions(stack), onObjects(stack, 'GetObject PutObject', keys.lease('*'))];
}
