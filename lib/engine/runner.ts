import { type Cause, Missing } from '../failure';
import { log } from '../log';
import { type Outcome, pending } from '../resources/shared/resource';
import type { TaskRecord } from '../store/table/records';
import { Board, type Placed } from './board';
import { combined, outcomeOfError, shortened } from './causes';
import { LeaseLost } from './errors';
import { isDue, rounded, secondsUntilNextLook } from './pace';
import { STEP_TIMEOUT_SECONDS, type StageName } from './stage-names';
import type { Run, TaskContext, WorkflowPlan } from './task';

/** Enough to keep a create wide, and few enough to stay within the bursts that AWS allows. */
const MAX_AT_ONCE = 16;
/** No look starts after this, so that those in flight end before the function does. */
const BUDGET_MILLISECONDS = (STEP_TIMEOUT_SECONDS * 1000) / 4;
/** So many looks in a row must miss a thing before its task fails for the lack of it. */
const LOOKS_FOR_MISSING = 4;

export type Progress =
  | { status: 'done' }
  | { status: 'waiting'; waitSeconds: number; waitingFor: string }
  | { status: 'failed'; cause: Cause };

/** Looks once at every task that is ready and due, and at those that become so meanwhile. It never sleeps. */
export async function advance(plan: WorkflowPlan, run: Run, awaited: StageName): Promise<Progress> {
  const began = Date.now();
  const clock = (): number => rounded(run.clock + (Date.now() - began) / 1000);
  const board = new Board(plan, run);
  const records = run.operation.tasks;
  const seen = new Set<string>();
  const inFlight = new Set<Promise<void>>();
  let lost: LeaseLost | undefined;

  const look = async (placed: Placed): Promise<void> => {
    const { task, stage } = placed;
    const record: TaskRecord = records[task.key] ?? {
      label: task.label,
      stage: stage.name,
      after: board.predecessors(placed),
      startedAt: clock(),
      looks: 0,
    };
    records[task.key] = record;
    board.updateSteps();
    try {
      settle(record, await task.look(contextOf(run, task.key, record, clock())), clock());
      record.answered = record.endedAt === undefined || undefined;
      delete record.memo?.missingLooks;
    } catch (error) {
      if (error instanceof LeaseLost) lost = error;
      else {
        log.warn(`${task.label} threw`, { error });
        settle(record, lookAgainFor(record, error) ?? outcomeOfError(task.label, error), clock());
      }
    }
    board.updateSteps();
  };

  const mayStart = (): boolean =>
    !lost && Date.now() - began < BUDGET_MILLISECONDS && (plan.keepGoing || board.failures().length === 0);
  do {
    for (const placed of mayStart() ? board.open() : []) {
      const { key } = placed.task;
      if (inFlight.size >= MAX_AT_ONCE || seen.has(key) || !isDue(records[key], run.clock)) continue;
      seen.add(key);
      const running: Promise<void> = look(placed).finally(() => inFlight.delete(running));
      inFlight.add(running);
    }
  } while (inFlight.size > 0 && (await Promise.race(inFlight).then(() => true)));
  if (lost) throw lost;

  board.enforceDeadlines(clock());
  const open = board.open();
  const cause = combined(board.failures());
  if (cause && !(plan.keepGoing && open.length > 0)) return { status: 'failed', cause };
  if (board.isComplete(awaited)) return { status: 'done' };
  if (open.length === 0) throw new Error(`"${awaited}" waits for a task that no stage has.`);
  const unstarted = open.some(({ task }) => !records[task.key]);
  const started = open.flatMap(({ task }) => records[task.key] ?? []);
  return {
    status: 'waiting',
    waitSeconds: unstarted ? 1 : secondsUntilNextLook(started, clock()),
    waitingFor: run.operation.steps.find(({ name }) => name === awaited)?.waitingFor ?? started[0]?.waitingFor ?? '',
  };
}

function contextOf(run: Run, key: string, record: TaskRecord, clock: number): TaskContext {
  record.memo ??= {};
  return {
    ...run,
    clock,
    taskKey: key,
    waited: clock - record.startedAt,
    memo: record.memo,
    remember: () => run.storeTask(key),
    progressed: () => Object.assign(record, { progressAt: clock }),
  };
}

function lookAgainFor({ memo = {} }: TaskRecord, error: unknown): Outcome | undefined {
  if (!(error instanceof Missing)) return undefined;
  const looks = Number(memo.missingLooks ?? 0) + 1;
  memo.missingLooks = looks;
  return looks < LOOKS_FOR_MISSING ? pending(`another look to bear this out: ${error.message}`, 1) : undefined;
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
