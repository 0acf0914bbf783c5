import { errorName } from '../aws/errors';
import type { Cause } from '../failure';
import { messageOf } from '../failure';
import { log } from '../log';
import { MAX_MESSAGE, shortened } from '../phrases';

// Step Functions shows an error's name in the history, and decides by it whether to retry.

/** A stage has failed for a cause that is recorded. The cause's code is the error's name, and it is not retried. */
export class StageFailed extends Error {
  constructor({ code, message, hint }: Cause) {
    super(`${shortened(message, 2 * MAX_MESSAGE)}\n${hint}`);
    this.name = code;
    // Lambda adds the stack to the history, where it would only hide the message.
    this.stack = '';
  }
}

export class LeaseLost extends Error {
  override readonly name = 'LeaseLost';

  constructor(operationId: string) {
    super(`Operation ${operationId} has ended, so this step of it did nothing more.`);
  }
}

/** The names of JavaScript's own errors. They are retried, so no stage may fail under one. */
export const BUILT_IN_ERRORS = ['Error', 'AbortError', 'RangeError', 'ReferenceError', 'SyntaxError', 'TypeError'];

export const INTERRUPTED = 'Interrupted';

/** Gives any error that was not thrown on purpose the one name that is retried. */
export function nameForRetry(error: unknown): never {
  if (error instanceof StageFailed || error instanceof LeaseLost) throw error;
  log.error('The step was interrupted', { error });
  throw Object.assign(new Error(`${errorName(error)}: ${messageOf(error)}`), { name: INTERRUPTED });
}
