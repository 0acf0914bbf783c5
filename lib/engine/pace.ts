import type { OperationRecord, TaskRecord } from '../store/table/records';

/**
 * Moves an operation's clock on by the time that has passed, and by at least the wait that was asked for. So the
 * clock never runs backwards between machines, and every deadline also bounds the number of rounds.
 */
export function tick({ seconds, readAt, wait }: OperationRecord['clock'], now: Date): OperationRecord['clock'] {
  const passed = (now.getTime() - Date.parse(readAt)) / 1000;
  return { seconds: rounded(seconds + Math.max(wait, passed)), readAt: now.toISOString(), wait: 0 };
}

export function rounded(seconds: number): number {
  return Math.round(seconds * 100) / 100;
}

/** A wait's end is noticed late by a small share of its length, and a long wait costs few transitions. */
export function backoff(waited: number): number {
  if (waited < 6) return 1;
  if (waited < 30) return 2;
  if (waited < 300) return 3;
  return Math.min(30, Math.floor(waited / 60));
}

export function isDue(task: TaskRecord | undefined, clock: number): boolean {
  if (task?.lookedAt === undefined) return true;
  // Tasks that set no time of their own share every round, so that their waits do not multiply.
  return clock >= (task.nextLookAt ?? task.lookedAt + 1) - 0.1;
}

/** Looks that fall due this close together share a round, and from then on keep in step. */
const SHARED_SECONDS = 2;
/** Before this, a task is taken to be a quick one that others wait for, and its look is not put off. */
const YOUNG_SECONDS = 10;

/** Whole seconds, as a Wait state wants them. */
export function secondsUntilNextLook(tasks: TaskRecord[], clock: number): number {
  const looks = tasks.map(({ nextLookAt, progressAt, startedAt }) => {
    const waited = clock - (progressAt ?? startedAt);
    const due = nextLookAt === undefined ? backoff(waited) : nextLookAt - clock;
    return { due, latest: nextLookAt === undefined || waited < YOUNG_SECONDS ? due : due + SHARED_SECONDS };
  });
  const latest = Math.min(...looks.map((look) => look.latest));
  const shared = looks.map(({ due }) => due).filter((due) => due <= latest);
  return Math.max(1, Math.ceil(Math.max(0, ...shared) - 0.1));
}
