// Slipway's rights go by its tags, and IAM may not see those of a resource that was made a moment ago.
import { isDenied } from '../../aws/errors';
import { secondsSince, TAGS_SPREAD_SECONDS } from './create-once';
import { type Context, type Desired, type Outcome, pending, type Resource } from './resource';

function goesByTag({ cluster }: Context, resource: Resource, call: string): boolean {
  return resource
    .permissions(cluster.stack)
    .ensure.filter(({ conditions }) => JSON.stringify(conditions ?? {}).includes('ResourceTag/'))
    .some(({ actions }) => actions.some((action) => action.endsWith(`:${call}`)));
}

/** A denial of a call that is allowed by a resource's tags is believed only once it has lasted. */
export async function ensureWhileTagsSpread(context: Context, resource: Resource, desired: Desired): Promise<Outcome> {
  try {
    return await resource.ensure(context, desired);
  } catch (error) {
    const call = isDenied(error) && (error as { call?: string }).call?.replace(/Command$/, '');
    if (!call || !goesByTag(context, resource, call)) throw error;
    if (secondsSince(context, `deniedSince/${call}`) >= TAGS_SPREAD_SECONDS) throw error;
    return pending(`IAM to see the tags that allow ${call} for the ${desired.label}`);
  }
}
