// Compares what a spec wants with what AWS has. Plan and drift both use it, so they cannot disagree with apply.
import { wantedResources } from '../../resources';
import { chunks, together } from '../../resources/shared/pages';
import type { Observed, ReadContext, Resource } from '../../resources/shared/resource';
import { unwanted } from '../../resources/shared/unwanted';

export interface Change {
  action: 'create' | 'change' | 'replace' | 'delete';
  /** For people: "NAT gateway in us-east-1a". */
  resource: string;
  key: string;
  /** What differs, for `change` and `replace`. */
  detail?: string;
}

/** How many kinds are read at once, to stay well within AWS's rate limits. */
const KINDS_AT_ONCE = 8;

function compare(context: ReadContext, resource: Resource, listed: Observed[]): Change[] {
  const changes = resource.desired(context.cluster).flatMap((desired): Change[] => {
    const { key, label } = desired;
    const copies = listed.filter((each) => each.key === key);
    const seen = copies.find(({ id }) => id === context.state[key]?.id) ?? copies[0];
    if (!seen) return [{ action: 'create', resource: label, key }];
    const differences = resource.diff(context, desired, seen);
    if (!differences.length) return [];
    const action = differences.some((each) => each.action === 'replace') ? 'replace' : 'change';
    return [{ action, resource: label, key, detail: differences.map(({ detail }) => detail).join('; ') }];
  });
  const deletions = unwanted(context, resource, listed).map(
    ({ label, key = '' }): Change => ({ action: 'delete', resource: label, key }),
  );
  return [...changes, ...deletions];
}

export async function changesAmong(resources: Resource[], context: ReadContext): Promise<Change[]> {
  const changes: Change[][] = [];
  for (const batch of chunks(resources, KINDS_AT_ONCE)) {
    changes.push(...(await together(batch.map(async (each) => compare(context, each, await each.observe(context))))));
  }
  return changes.flat();
}

/** What an apply of the context's spec would do. With the stored spec, that is the cluster's drift. */
export function changesOf(context: ReadContext): Promise<Change[]> {
  return changesAmong(wantedResources, context);
}

/** For a cluster that does not exist yet, which needs no call to AWS. */
export function creationsAmong(resources: Resource[], context: ReadContext): Change[] {
  return resources.flatMap((resource) => compare(context, resource, []));
}
