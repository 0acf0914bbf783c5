import { isDenied, isError, isThrottling, isTransient } from '../../aws/errors';
import type { ErrorCode } from '../../error-codes';
import { type Cause, Failure, messageOf } from '../../failure';
import { redact } from '../../redact';

/** The cluster is only not ready for this yet. A command that throws it is reported as retryable. */
export class NotReady extends Error {
  override readonly name: string = 'NotReady';
}

const UNAVAILABLE =
  /connection refused|connection reset|was refused|no route to host|i\/o timeout|deadline exceeded|handshake timeout|unable to connect|unable to handle the request|ServiceUnavailable|etcdserver: (no leader|leader changed|request timed out)|unexpected EOF|did not end within/i;

/** Trying again later may work. A `Failure` never is. */
export function isRetryable(error: unknown): boolean {
  if (error instanceof Failure) return false;
  // A new machine's role takes a moment to reach it.
  if (isError(error, 'CredentialsProviderError')) return true;
  return error instanceof NotReady || isThrottling(error) || isTransient(error) || UNAVAILABLE.test(messageOf(error));
}

/** Anything thrown, in the form that reports carry, with secrets removed. */
export function causeOf(error: unknown, code: ErrorCode): Cause {
  const message = redact(messageOf(error));
  if (error instanceof Failure) return { code: error.code, message, hint: error.hint };
  if (isDenied(error)) {
    return { code: 'AccessDenied', message, hint: "Compare the machine's role with `slipway iam-policy`." };
  }
  return { code, message, hint: "Run `slipway diagnose` for the machine's logs." };
}
