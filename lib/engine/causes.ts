import { errorName, isDenied, isThrottling, isTransient } from '../aws/errors';
import { type Cause, Failure, foreignCode, messageOf } from '../failure';
import { MAX_MESSAGE, shortened } from '../phrases';
import { type Outcome, pending } from '../resources/shared/resource';
import { BUILT_IN_ERRORS } from './errors';

const QUOTA = /LimitExceeded|QuotaExceeded|^TooMany(?!Requests)|^Max.*Exceeded/;

function causeOf(label: string, error: unknown): Cause {
  if (error instanceof Failure) return error.toJSON();
  const call = (error as { call?: string } | undefined)?.call?.replace(/Command$/, '');
  if (!call) {
    return {
      code: 'InternalError',
      message: `${label}: ${messageOf(error)}`,
      hint: "This is a fault in Slipway. The step's log has the stack trace; please report it.",
    };
  }
  const message = `${label}: AWS refused ${call} with ${errorName(error)}: ${messageOf(error)}`;
  if (isDenied(error)) {
    const hint = `Look for a service control policy, permissions boundary or key policy that denies ${call} to Slipway's role, then run the command again.`;
    return { code: 'AccessDenied', message, hint };
  }
  if (QUOTA.test(errorName(error))) {
    const hint = 'Free some, or raise that quota in Service Quotas, then run the command again.';
    return { code: 'QuotaExceeded', message, hint };
  }
  if (/^Insufficient.*Capacity$/.test(errorName(error))) {
    const hint = 'AWS has no capacity for this now. Choose another type or zone, or run the command again later.';
    return { code: 'InsufficientCapacity', message, hint };
  }
  const code = BUILT_IN_ERRORS.includes(errorName(error)) ? 'InternalError' : foreignCode(errorName(error));
  return { code, message, hint: 'Mend what AWS names, then run the command again.' };
}

/** Throttling and transient errors are waits. Everything else stops the operation. */
export function outcomeOfError(label: string, error: unknown): Outcome {
  if (isThrottling(error) || isTransient(error)) return pending(`AWS, which answered ${errorName(error)}`);
  return { status: 'failed', cause: causeOf(label, error) };
}

/** One cause that tells of all. */
export function combined([first, ...others]: Cause[]): Cause | undefined {
  if (!first) return undefined;
  const messages = [...new Set([first, ...others].map(({ message }) => shortened(message, 8 * MAX_MESSAGE)))];
  return { ...first, message: shortened(messages.join('\n'), 8 * MAX_MESSAGE) };
}
