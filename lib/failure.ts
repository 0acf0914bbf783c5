import type { ErrorCode } from './error-codes';

/** Why something stopped, in the user's terms. */
export interface Cause {
  /** A stable PascalCase name that scripts may match, such as `QuotaExceeded`. */
  code: ErrorCode;
  /** Names the thing and the cause. */
  message: string;
  /** What to do next. */
  hint: string;
}

/**
 * The one way in for a code that this build did not choose: AWS's own, or one read from a stored record, a machine's
 * report or the API's answer, which another release may have written. It is passed on unchanged and may be in no
 * catalogue, so nothing may count on having handled every `ErrorCode`.
 */
export const foreignCode = (code: string): ErrorCode => code as ErrorCode;

/** An error that trying again will not mend. */
export class Failure extends Error implements Cause {
  override readonly name: string = 'Failure';

  constructor(
    readonly code: ErrorCode,
    message: string,
    readonly hint: string,
    options?: ErrorOptions,
  ) {
    super(message, options);
  }

  toJSON(): Cause {
    return { code: this.code, message: this.message, hint: this.hint };
  }
}

/** A thing that should exist was not found. One read does not prove that, so a task is polled again before it fails. */
export class Missing extends Failure {}

/** A request that was turned down before anything was started. `status` is the API's answer. */
export class Refusal extends Failure {
  override readonly name = 'Refusal';

  constructor(
    readonly status: number,
    code: ErrorCode,
    message: string,
    hint: string,
    readonly problems: { path: string; message: string; line?: number }[] = [],
  ) {
    super(code, message, hint);
  }
}

/** Reads the message of anything thrown. */
export function messageOf(error: unknown): string {
  return typeof error === 'object' && error !== null && 'message' in error ? String(error.message) : String(error);
}
