// IAM is eventually consistent, and its names are unique, so every create is safe to send again.
import { errorName, isDenied, isError, unless } from '../../aws/errors';
import { messageOf } from '../../failure';
import { secondsSince } from '../shared/create-once';
import { type Context, done, type Outcome, pending } from '../shared/resource';

/** How long a change may take to reach every reader. */
export const IAM_SPREAD_SECONDS = 120;

export function ifPresent<Reply>(call: Promise<Reply>): Promise<Reply | undefined> {
  return unless(call, 'NoSuchEntity');
}

/** Turns the errors that a lagging read leads to into a wait, until they have lasted too long to be lag. */
export async function whileIamSpreads(context: Context, label: string, work: () => Promise<Outcome>): Promise<Outcome> {
  try {
    return await work();
  } catch (error) {
    const lagging = isError(error, 'NoSuchEntity', 'EntityAlreadyExists');
    if (!lagging || secondsSince(context, 'laggingSince') > IAM_SPREAD_SECONDS) throw error;
    return pending(`IAM to agree on the ${label} (${errorName(error)})`, 2);
  }
}

export async function iamRemoval(
  context: Context,
  label: string,
  calls: { find(): Promise<unknown>; remove(): Promise<unknown> },
): Promise<Outcome> {
  try {
    await ifPresent(calls.remove());
    return done;
  } catch (error) {
    if (isError(error, 'DeleteConflict')) return pending(`${label} to be free: ${messageOf(error)}`, 2);
    // What has gone has no path any more, so IAM answers a caller who is held to a path with a refusal.
    if (!isDenied(error)) throw error;
    if (!(await calls.find())) return done;
    if (secondsSince(context, `deniedSince/${label}`) > 10) throw error;
    return pending(`IAM to agree on whether ${label} has gone`, 5);
  }
}
