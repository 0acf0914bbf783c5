// The Rollout workflow's two states. All progress is in the table, so a payload holds only an id and a few counts.
import { beginInvocation } from '../../aws/invocation';
import type { Permission } from '../../aws/permission';
import { nameForRetry } from '../../engine/errors';
import type { Cause } from '../../failure';
import { newerPermissions, Releases } from '../../inspect/preflight/newer';
import { validationPermissions } from '../../inspect/validation';
import { log } from '../../log';
import { few } from '../../phrases';
import { seconds } from '../../spec/values/durations';
import type { StackSettings } from '../../stack-settings';
import {
  endRollout,
  getRollout,
  listTurns,
  type RolloutRecord,
  type Turn,
  updateRunningRollout,
} from '../../store/table/rollouts';
import { onTable } from '../../store/table/table';
import { starts } from '../lifecycle/executions';
import type { StateEvent } from '../lifecycle/payload';
import { reconcilePermissions } from '../lifecycle/reconcile';
import { startRolloutExecution } from './executions';
import { checkTurns, followTurn, takeTurn, untriedImage } from './turn';

export const ROLLOUT_STEPS = { wave: 'Update wave', soak: 'Soak' } as const;

/** An invocation adds nine events to a history that may have 25,000, which leaves room for retries. */
export const INVOCATIONS_IN_AN_EXECUTION = 1_000;
const POLL_SECONDS = 15;
const SOAK_POLL_SECONDS = 60;
/** So many of the clusters that have the change are looked at in each invocation, in turn. */
const WATCHED_AT_ONCE = 50;
/** No cluster's turn or check begins after this, so that the last ends before the function does. */
const BUDGET_MILLISECONDS = 30_000;
const AGAIN = 'Start the same rollout again: it goes on with the clusters that are left.';

export interface RolloutState {
  rollout: string;
  /** Which of its executions this is. */
  execution: number;
  invocations?: number;
  /** `done` leads to the other state. After `ended`, the rollout is over or goes on elsewhere. */
  status?: 'waiting' | 'done' | 'halted' | 'ended';
  wave?: number;
  waitSeconds?: number;
  waitingFor?: string;
  /** Why it halted. */
  message?: string;
}

type Answer = Pick<RolloutState, 'status' | 'waitSeconds' | 'waitingFor' | 'message'>;

interface Poll {
  rollout: RolloutRecord;
  /** Of this wave and the earlier ones. */
  turns: Turn[];
  inTime(): boolean;
}

const having = (turns: Turn[], ...statuses: Turn['status'][]): Turn[] =>
  turns.filter(({ status }) => statuses.includes(status));
const withChange = (turns: Turn[]): Turn[] => having(turns, 'succeeded', 'current');
const troubled = (turns: Turn[]): Turn[] => having(turns, 'failed', 'invalid');

async function end({ id }: RolloutRecord, error?: Cause): Promise<Answer> {
  await endRollout(id, error ? 'halted' : 'succeeded', error);
  return error ? { status: 'halted', message: error.message } : { status: 'ended' };
}

const halt = (rollout: RolloutRecord, message: string, hint: string): Promise<Answer> =>
  end(rollout, { code: 'RolloutHalted', message, hint });

function haltFor({ rollout, turns }: Poll): Promise<Answer> {
  const causes = troubled(turns).map(
    ({ name, status, detail }) => `${name} ${status === 'failed' ? 'failed' : 'is not valid'}: ${detail}`,
  );
  return halt(rollout, few(causes, 3), `Mend that first. ${AGAIN}`);
}

async function updateWave(poll: Poll): Promise<Answer> {
  const { rollout, turns, inTime } = poll;
  const running = (): Turn[] => having(turns, 'running');
  await Promise.all(running().map((turn) => followTurn(rollout, turn)));
  const releases = new Releases();
  const hasRoom = (): boolean => troubled(turns).length === 0 && running().length < rollout.request.maxParallel;
  for (const turn of having(turns, 'waiting')) if (hasRoom() && inTime()) await takeTurn(rollout, turn, releases);

  // An update that has begun is left to finish, since a cancel would leave its cluster half changed.
  if (running().length === 0 && troubled(turns).length > 0) return haltFor(poll);
  const image = untriedImage(rollout, releases);
  if (running().length === 0 && image)
    return halt(rollout, `${image} has been published since the rollout began, and no wave has tried it`, AGAIN);
  const awaited = (running().length > 0 ? running() : having(turns, 'waiting')).map(({ name }) => name);
  if (awaited.length > 0)
    return { status: 'waiting', waitSeconds: hasRoom() && !inTime() ? 1 : POLL_SECONDS, waitingFor: few(awaited, 3) };
  return rollout.wave < rollout.request.waves.length ? { status: 'done' } : end(rollout);
}

async function soak(poll: Poll): Promise<Answer> {
  const { rollout, turns, inTime } = poll;
  const { id, wave, request } = rollout;
  // A repeat of the invocation that began the next wave.
  if (having(turns, 'waiting').length > 0) return { status: 'done' };
  if (troubled(turns).length > 0) return haltFor(poll);
  const soaking = withChange(turns).filter((turn) => turn.wave === wave);
  const lastChange = soaking.reduce((last, { changedAt }) => Math.max(last, changedAt ? Date.parse(changedAt) : 0), 0);
  const soakUntil = new Date(lastChange + seconds(request.soak) * 1000).toISOString();
  const left = Math.ceil((Date.parse(soakUntil) - Date.now()) / 1000);
  if (left > 0) {
    if (rollout.soakUntil !== soakUntil) await updateRunningRollout(id, { soakUntil });
    return {
      status: 'waiting',
      waitSeconds: Math.min(left, SOAK_POLL_SECONDS),
      waitingFor: `the soak to end at ${soakUntil}`,
    };
  }

  const unchecked = (): Turn[] => soaking.filter(({ soaked }) => soaked === undefined);
  for (const turn of unchecked())
    if (inTime() && troubled(turns).length === 0) await checkTurns(rollout, [turn], false);
  if (troubled(turns).length > 0) return haltFor(poll);
  if (unchecked().length > 0)
    return { status: 'waiting', waitSeconds: inTime() ? POLL_SECONDS : 1, waitingFor: `wave ${wave} to be validated` };
  if (!turns.some(({ soaked }) => soaked)) {
    const message =
      'Each cluster so far was passed over, or did not run at the end of the soak, so none has tried the change';
    return halt(rollout, message, `Start one, or wait for its operation. ${AGAIN}`);
  }
  await updateRunningRollout(id, { wave: wave + 1, soakUntil: undefined });
  return { status: 'done' };
}

async function continueElsewhere({ id }: RolloutRecord, number: number): Promise<Answer> {
  if (await updateRunningRollout(id, { execution: { number, since: new Date().toISOString() } }))
    await startRolloutExecution(id, number);
  return { status: 'ended' };
}

async function answer(
  step: string,
  { rollout: id, execution, invocations = 0 }: RolloutState,
): Promise<Answer & { wave?: number }> {
  const began = Date.now();
  const rollout = await getRollout(id);
  if (rollout?.status === 'halted') return { status: 'halted', message: rollout.error?.message };
  if (rollout?.status !== 'running') return { status: 'ended' };
  if (invocations >= INVOCATIONS_IN_AN_EXECUTION) return continueElsewhere(rollout, execution + 1);

  const turns = await listTurns(id, rollout.wave);
  const changed = withChange(turns);
  const from = (invocations % Math.ceil(changed.length / WATCHED_AT_ONCE || 1)) * WATCHED_AT_ONCE;
  await checkTurns(rollout, changed.slice(from, from + WATCHED_AT_ONCE), true);
  const poll = { rollout, turns, inTime: () => Date.now() - began < BUDGET_MILLISECONDS };
  return { wave: rollout.wave, ...(await (step === ROLLOUT_STEPS.wave ? updateWave(poll) : soak(poll))) };
}

export async function runRolloutState({ step, input }: StateEvent<RolloutState>): Promise<RolloutState> {
  const { rollout, execution, invocations = 0 } = input;
  beginInvocation(step);
  log.appendKeys({ step, rollout });
  return { rollout, execution, invocations: invocations + 1, ...(await answer(step, input).catch(nameForRetry)) };
}

export function rolloutPermissions(stack: StackSettings): Permission[] {
  return [
    ...reconcilePermissions(stack),
    ...validationPermissions(stack),
    ...newerPermissions(stack),
    onTable(stack, 'PutItem', 'Query', 'BatchGetItem'),
    starts(stack, 'rollout'),
  ];
}
