import type { Observed, ReadContext, Resource } from './resource';

/**
 * Pure. What prune removes from a kind's listing: what the spec does not want, and second copies that a lost reply left
 * behind. A plan lists the same as deletions.
 */
export function unwanted<Seen extends Observed>(
  { cluster, state }: Pick<ReadContext, 'cluster' | 'state'>,
  resource: Pick<Resource, 'desired'>,
  listed: Seen[],
): Seen[] {
  const wanted = new Set(resource.desired(cluster).map(({ key }) => key));
  const isCopy = ({ key = '', id }: Observed): boolean =>
    id !== state[key]?.id && listed.some((other) => other.key === key && other.id === state[key]?.id);
  return listed.filter((seen) => seen.key !== undefined && (!wanted.has(seen.key) || isCopy(seen)));
}
