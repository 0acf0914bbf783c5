// Removes those of a kind's resources that it does not desire, and forgets them once they have gone.
import type { TaskContext } from '../../engine/task';
import { few } from '../../phrases';
import { forgetRemoved, secondsSince } from '../../resources/shared/create-once';
import { isOfKind } from '../../resources/shared/keys';
import type { Memo } from '../../resources/shared/resource';
import { done, type Outcome, pending, type Resource } from '../../resources/shared/resource';
import { unwanted } from '../../resources/shared/unwanted';
import { removeListed } from './resource-tasks';

/** How long listings must lack a thing that was known to exist, and that nobody removed, before it counts as gone. */
const UNLISTED_SECONDS = 10;

/** Keys that the spec does not want, but whose things exist as far as the cluster's record knows. */
function storedKeys({ state }: TaskContext, { kind }: Resource, wanted: string[]): string[] {
  return Object.keys(state).filter((key) => isOfKind(key, kind) && state[key]?.id && !wanted.includes(key));
}

interface PruneMemo extends Memo {
  /** The keys of what a listing has shown, and of what AWS has agreed to remove. */
  seen?: string[];
  removed?: string[];
}

export async function removeUnwanted(context: TaskContext<PruneMemo>, resource: Resource): Promise<Outcome> {
  const { memo } = context;
  const wanted = resource.desired(context.cluster).map(({ key }) => key);
  const keysIn = (name: 'seen' | 'removed'): string[] => memo[name] ?? [];
  const add = (name: 'seen' | 'removed', key?: string): void => {
    if (key) memo[name] = [...new Set([...keysIn(name), key])];
  };
  const watched: Resource = {
    ...resource,
    async remove(_context, seen) {
      delete memo.unlistedSince;
      add('seen', seen.key);
      const outcome = await resource.remove(context, seen);
      if (outcome.status === 'done') add('removed', seen.key);
      return outcome;
    },
  };
  const outcome = await removeListed(context, watched, (listed) => unwanted(context, resource, listed));
  if (outcome.status !== 'done') return outcome;

  const known = [...new Set([...storedKeys(context, resource, wanted), ...keysIn('seen')])];
  const unlisted = known.filter((key) => !keysIn('removed').includes(key));
  if (unlisted.length > 0 && secondsSince(context, 'unlistedSince') < UNLISTED_SECONDS) {
    return pending(`proof that ${few(unlisted)} has gone`, UNLISTED_SECONDS / 3);
  }
  for (const sentence of (await resource.leftAlone?.(context)) ?? []) context.note(sentence);
  const removed = known.filter((key) => !wanted.includes(key));
  await forgetRemoved(context, resource.kind, removed);
  return done;
}
