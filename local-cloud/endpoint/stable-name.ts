import { RESOURCE_TAG } from '../../lib/resources/shared/tags';

/** The name by which a resource's durations are drawn: its key in the cluster, whichever client made it. */
export function stableName(tags: Record<string, string>, fallback = ''): string {
  return tags[RESOURCE_TAG] ?? fallback;
}
