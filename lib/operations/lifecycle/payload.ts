import type { News } from '../../engine/news';
import type { OperationInput } from './executions';

// What a state machine sends to its function, and what it gets back. Both show in the execution's history.

export const FINISH = 'Finish';
export const RECORD_FAILURE = 'Record failure';

export interface StateEvent<Input> {
  /** The state's name. */
  step: string;
  /** The execution's ARN. */
  execution: string;
  /** The fingerprint of the definition that the execution runs. The first release's has none. */
  definition?: string;
  inParallel?: boolean;
  input: Input;
}

/** What a Catch caught. */
export interface Caught {
  Error?: string;
  Cause?: string;
}

export interface StateData extends OperationInput, News {
  status?:
    | 'done'
    /** The stage has nothing to do in this operation. */
    | 'skipped'
    /** The stage is done, and the operation needs no other. */
    | 'finished'
    | 'waiting'
    /** What is left of the stage needs something that has failed. */
    | 'blocked'
    /** The stage is left to a new execution, which the first state after the Parallel starts. */
    | 'postponed'
    | 'continued';
  waitSeconds?: number;
  waitingFor?: string;
  /** How often AWS throttled each call. */
  throttled?: Record<string, number>;
  /** Counts the invocations of a state that waits without a record in the table. */
  round?: number;
  error?: Caught;
  /** After a Parallel: each branch's last output. */
  branches?: StateData[];
}

/** The state's input, and the outputs of all the branches that led to it. */
export function inputsOf(input: StateData): StateData[] {
  return [input, ...(input.branches ?? []).flatMap(inputsOf)];
}
