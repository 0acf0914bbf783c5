import type { Cause } from '../failure';
import { Missing } from '../failure';
import { log } from '../log';
import { shortened } from '../phrases';
import type { Memo, Outcome } from '../resources/shared/resource';
import { pending } from '../resources/shared/resource';
import type { TaskRecord } from '../store/table/records';
import { Board } from './board';
import { combined, outcomeOfError } from './causes';
import { LeaseLost } from './errors';
import { isDue, rounded, secondsUntilNextPoll } from './pace';
import type { Run, Task, TaskContext } from './task';
import type { Place } from './workflow';

/** The time-out of the functions that run stages. */
export const INVOCATION_TIMEOUT_SECONDS = 120;
/** Enough to keep a create wide, and few enough to stay within the bursts that AWS allows. */
const MAX_AT_ONCE = 16;
/** No poll starts after this, so that those in flight end before the function does. */
const BUDGET_MILLISECONDS = (INVOCATION_TIMEOUT_SECONDS * 1000) / 4;
/** So many polls in a row must miss a thing before its task fails for the lack of it. */
const POLLS_FOR_MISSING = 4;

export type Progress =
  | { status: 'done' | 'skipped' }
  | { status: 'waiting'; waitSeconds: number; waitingFor: string }
  /** What is left of it needs tasks of other stages, whose keys these are. */
  | { status: 'blocked'; waitingFor: string; blockers: string[] }
  | { status: 'failed'; cause: Cause };

interface RunnerMemo extends Memo {
  missingLooks?: number;
}

/**
 * Polls once each task of the stage that is ready and due, and those that become so meanwhile. It never sleeps.
 * The tasks' records are changed in place, and their reports are added to `reports`.
 */
export async function advance(place: Place, run: Run, reports: string[] = []): Promise<Progress> {
  const began = Date.now();
  const clock = (): number => rounded(run.clock + (Date.now() - began) / 1000);
  const { name: stage, slow } = place.stage;
  const board = new Board(place, run);
  const records = run.operation.tasks;
  const seen = new Set<string>();
  const inFlight = new Set<Promise<void>>();
  let lost: LeaseLost | undefined;

  const poll = async (task: Task): Promise<void> => {
    const { key, label } = task;
    const record = records[key] ?? { label, stage, after: board.predecessors(task), startedAt: clock(), looks: 0 };
    const memo: RunnerMemo = { ...record.memo };
    records[key] = Object.assign(record, { stage, memo });
    const now = clock();
    const context: TaskContext = {
      ...run,
      clock: now,
      taskKey: key,
      waited: now - record.startedAt,
      memo,
      remember: () => run.storeTask(key),
      progressed: () => Object.assign(record, { progressAt: now }),
      report: (line) => reports.push(line),
    };
    try {
      settle(record, await task.poll(context), clock());
      record.answered = record.endedAt === undefined || undefined;
      delete memo.missingLooks;
    } catch (error) {
      if (error instanceof LeaseLost) lost = error;
      else {
        log.warn(`${label} threw`, { error });
        settle(record, pollAgainFor(memo, error) ?? outcomeOfError(label, error), clock());
      }
    }
  };

  const mayStart = (): boolean =>
    !lost && Date.now() - began < BUDGET_MILLISECONDS && (place.keepsGoing || board.failures().length === 0);
  do {
    for (const task of mayStart() ? board.open() : []) {
      if (inFlight.size >= MAX_AT_ONCE || seen.has(task.key) || !isDue(records[task.key], run.clock)) continue;
      seen.add(task.key);
      const running: Promise<void> = poll(task).finally(() => inFlight.delete(running));
      inFlight.add(running);
    }
  } while (inFlight.size > 0 && (await Promise.race(inFlight).then(() => true)));
  if (lost) throw lost;

  board.enforceDeadline(clock());
  const open = board.open();
  const cause = combined(board.failures());
  if (cause && !(place.keepsGoing && open.length > 0)) return { status: 'failed', cause };
  if (board.isComplete()) return { status: board.tasks.length > 0 ? 'done' : 'skipped' };
  if (open.length === 0) return { status: 'blocked', waitingFor: board.waits(), blockers: board.outsideBlockers() };
  const started = open.flatMap(({ key }) => records[key] ?? []);
  const waitSeconds = started.length < open.length ? 1 : secondsUntilNextPoll(started, clock(), slow);
  return { status: 'waiting', waitSeconds, waitingFor: board.waits() };
}

function pollAgainFor(memo: RunnerMemo, error: unknown): Outcome | undefined {
  if (!(error instanceof Missing)) return undefined;
  memo.missingLooks = (memo.missingLooks ?? 0) + 1;
  if (memo.missingLooks >= POLLS_FOR_MISSING) return undefined;
  return pending(`another look to bear this out: ${error.message}`, 1);
}

function settle(record: TaskRecord, outcome: Outcome, clock: number): void {
  record.looks++;
  record.lookedAt = clock;
  if (outcome.status === 'pending') {
    record.waitingFor = shortened(outcome.waitingFor);
    record.nextLookAt = outcome.afterSeconds === undefined ? undefined : rounded(clock + outcome.afterSeconds);
    return;
  }
  Object.assign(record, { endedAt: clock, waitingFor: undefined, nextLookAt: undefined, memo: undefined });
  if (outcome.status === 'failed') record.error = combined([outcome.cause]);
}
