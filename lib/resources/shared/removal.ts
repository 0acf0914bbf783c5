import { isDenied, isThrottling } from '../../aws/errors';
import { secondsSince } from './create-once';
import { removal } from './ec2-kind';
import { type Context, done, failed, type Observed, type Outcome, pending, type ReadContext } from './resource';

/** Something that keeps a resource from being deleted, and that the cluster does not own. */
export interface Blocker {
  label: string;
  /** It may be the remains of something already deleted, such as a load balancer's interface. */
  mayClear?: boolean;
}

const PATIENCE_SECONDS = 60;
const LINGERING_SECONDS = 600;

/** Whether this listing is for a delete that keeps nothing. */
export function isPurging(context: ReadContext | Context): boolean {
  return 'purge' in context && context.purge;
}

/** Waits while the blockers may yet go, then names them. */
export function blockedBy(context: Context, seen: Observed, blockers: Blocker[]): Outcome {
  const overdue = blockers.filter(
    ({ label, mayClear }) =>
      secondsSince(context, `blocked by ${label}`) >= (mayClear ? LINGERING_SECONDS : PATIENCE_SECONDS),
  );
  const names = (list: Blocker[]): string => list.map(({ label }) => label).join('; ');
  if (!overdue.length) return pending(`${seen.label} to be free of ${names(blockers)}`);
  return failed(
    'BlockedByForeignResource',
    `The ${seen.label} cannot be deleted. It is used by something that is not this cluster's: ${names(overdue)}.`,
    'Move or delete that yourself, then run the command again.',
  );
}

/** Deletes one resource. While it is in use, says by what, and stops if that is someone else's. */
export async function removeUnlessBlocked(
  context: Context,
  seen: Observed,
  call: () => Promise<unknown>,
  findBlockers?: () => Promise<Blocker[]>,
): Promise<Outcome> {
  const sent = `sent ${seen.id}` as const;
  let outcome: Outcome;
  try {
    outcome = await removal(seen.label, call);
  } catch (error) {
    // A deleted resource that is still listed has no tags, so a policy that goes by tag denies a second delete.
    if (isDenied(error) && context.memo[sent]) return done;
    if (!isThrottling(error) && !isDenied(error)) context.memo[sent] = true;
    throw error;
  }
  if (outcome.status === 'done') context.memo[sent] = true;
  const blockers = outcome.status === 'pending' ? await findBlockers?.() : undefined;
  return blockers?.length ? blockedBy(context, seen, blockers) : outcome;
}
