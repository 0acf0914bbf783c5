// Removes what Kubernetes made with credentials that IAM holds to this one cluster's tags.
import { errorName, isDenied, isError } from '../../aws/errors';
import { openSession, type Session } from '../../aws/session';
import { secondsSince } from '../shared/create-once';
import { type Blocker, removeUnlessBlocked } from '../shared/removal';
import { type Context, type Observed, type Outcome, pending } from '../shared/resource';
import { cleanupSessionPolicy } from './cleanup-policies';

/** A new role or session takes time to spread, and a thing that has just gone has no tags for a policy to match. */
const REFUSED_SECONDS = 60;

/** One for each poll, which its removals share. The next poll opens another. */
const sessions = new WeakMap<Context, Promise<Session>>();

function sessionOf(context: Context): Promise<Session> {
  const { id, stack } = context.cluster;
  const session =
    sessions.get(context) ??
    openSession({
      RoleArn: stack.cleanupRoleArn,
      RoleSessionName: id,
      Policy: JSON.stringify(cleanupSessionPolicy(id)),
    });
  sessions.set(context, session);
  return session;
}

function mayPass(context: Context, seen: Observed, error: unknown): boolean {
  if (isError(error, 'ExpiredToken', 'RequestExpired')) return true;
  const refused = isDenied(error) || isError(error, 'AuthFailure', 'InvalidClientTokenId');
  return refused && secondsSince(context, `refusedSince/${seen.id}`) < REFUSED_SECONDS;
}

/** As `removeUnlessBlocked`. The session is opened first, so that STS's errors are never taken for the delete's. */
export async function removeInSession(
  context: Context,
  seen: Observed,
  call: (session: Session) => Promise<unknown>,
  findBlockers?: () => Promise<Blocker[]>,
): Promise<Outcome> {
  try {
    const session = await sessionOf(context);
    return await removeUnlessBlocked(context, seen, () => call(session), findBlockers);
  } catch (error) {
    if (!mayPass(context, seen, error)) throw error;
    return pending(`the right to delete the ${seen.label}: AWS answered ${errorName(error)}`);
  }
}
