import type { Clock, TaskRecord } from '../store/table/records';

/**
 * Moves an operation's clock on by the time that has passed, and by at least the wait that was asked for. So the
 * clock never runs backwards between machines, and every deadline also bounds the number of polls.
 */
export function tick({ seconds, readAt, wait }: Clock, now: Date): Clock {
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
  // Tasks that set no time of their own share every invocation, so that their waits do not multiply.
  return clock >= (task.nextLookAt ?? task.lookedAt + 1) - 0.1;
}

/** Polls that fall due this close together share an invocation, and from then on keep in step. */
const SHARED_SECONDS = 2;
/** Before this, a task is taken to be a quick one that others wait for, and its poll is not put off. */
const YOUNG_SECONDS = 10;

/** The longest that a side branch puts a poll off for being one. */
const SLOW_SECONDS = 10;

/** Whole seconds, as a Wait state wants them. */
export function secondsUntilNextPoll(tasks: TaskRecord[], clock: number, slow = false): number {
  const polls = tasks.map(({ nextLookAt, progressAt, startedAt }) => {
    const waited = clock - (progressAt ?? startedAt);
    const asked = nextLookAt === undefined ? backoff(waited) : nextLookAt - clock;
    const due = slow ? Math.max(asked, Math.min(SLOW_SECONDS, waited / 2)) : asked;
    return { due, latest: nextLookAt === undefined || waited < YOUNG_SECONDS ? due : due + SHARED_SECONDS };
  });
  const latest = Math.min(...polls.map((poll) => poll.latest));
  const shared = polls.map(({ due }) => due).filter((due) => due <= latest);
  return Math.max(1, Math.ceil(Math.max(0, ...shared) - 0.1));
}
