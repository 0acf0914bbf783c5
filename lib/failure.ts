/** Why something stopped, in the user's terms. */
export interface Cause {
  /** A stable PascalCase name that scripts may match, such as `QuotaExceeded`. */
  code: string;
  /** Names the thing and the cause. */
  message: string;
  /** What to do next. */
  hint: string;
}

/** An error that trying again will not mend. */
export class Failure extends Error implements Cause {
  override readonly name: string = 'Failure';

  constructor(
    readonly code: string,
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

/** A thing that should exist was not found. One read does not prove that, so a task looks again before it fails. */
export class Missing extends Failure {}

/** A request that was turned down before anything was started. `status` is the API's answer. */
export class Refusal extends Failure {
  override readonly name = 'Refusal';

  constructor(
    readonly status: number,
    code: string,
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
