import type { TaskContext } from '../../engine/task';
import { type Memo, type Outcome, pending } from '../../resources/shared/resource';
import type { ValidationFailure } from '../../store/table/records';

export interface DoubtsMemo extends Memo {
  /** Polls that have found something wanting. */
  doubts?: number;
}

const POLLS_TO_BELIEVE = 3;

/** AWS can miss for a moment what exists, so it takes several such answers to call a cluster degraded. */
export function lookAgain({ memo }: TaskContext<DoubtsMemo>, doubtful: ValidationFailure[]): Outcome | undefined {
  if (!doubtful[0]) return undefined;
  memo.doubts = (memo.doubts ?? 0) + 1;
  return memo.doubts < POLLS_TO_BELIEVE ? pending(`another check of whether ${doubtful[0].message}`) : undefined;
}
