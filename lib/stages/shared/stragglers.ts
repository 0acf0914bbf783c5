// A listing that lags, or is empty for a moment, ends a kind's removal too early. What it missed is caught here.

import type { TaskContext } from '../../engine/task';
import { allResources } from '../../resources';
import { together } from '../../resources/shared/pages';
import type { Memo, Outcome, Resource } from '../../resources/shared/resource';
import { removeEach, removeListed } from './resource-tasks';

const FIRST_LOOK_BACK_SECONDS = 15;

interface StragglersMemo extends Memo {
  lookBackAt?: number;
}

/** Lists these kinds afresh and removes, in their order, whatever is there. Gives nothing if all are empty. */
export async function removeStragglers(context: TaskContext, resources: Resource[]): Promise<Outcome | undefined> {
  const listings = await together(
    resources.map(async (resource) => ({ resource, left: await resource.observe(context) })),
  );
  const left = listings.filter((listing) => listing.left.length > 0);
  const next = left.filter(
    ({ resource }) => !holdersOf(resource).some((holder) => left.some((other) => other.resource === holder)),
  );
  const outcomes = await together(next.map((listing) => removeEach(context, listing.resource, listing.left)));
  return outcomes.find(({ status }) => status === 'failed') ?? outcomes[0];
}

/** Every kind that must go before this one, directly or not. */
function holdersOf(resource: Resource): Resource[] {
  const holders = new Set([resource]);
  for (const { removeAfter } of holders) {
    for (const other of allResources) if (removeAfter.includes(other.kind)) holders.add(other);
  }
  return [...holders].slice(1);
}

/** Removes a kind. While that drags on, it looks ever more rarely whether something of the cluster's own holds it. */
export async function removeLookingBack(context: TaskContext<StragglersMemo>, resource: Resource): Promise<Outcome> {
  const { memo, waited } = context;
  if (waited >= (memo.lookBackAt ?? FIRST_LOOK_BACK_SECONDS)) {
    const outcome = await removeStragglers(context, holdersOf(resource));
    if (outcome) return outcome;
    memo.lookBackAt = 2 * waited;
  }
  return removeListed(context, resource);
}
