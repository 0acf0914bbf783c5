// Ties an apply to the plan that was approved.
import { Refusal } from '../../failure';
import { sha256 } from '../../sha256';
import { labelsInWords } from '../../spec/selector';
import type { ClusterRecord } from '../../store/table/records';

type Tagged = Pick<ClusterRecord, 'id' | 'spec' | 'labels' | 'changedBy' | 'leaseHolder'>;

/** DynamoDB returns a map's keys in any order. */
const sortedKeys = (_key: string, value: unknown): unknown =>
  typeof value === 'object' && value !== null && !Array.isArray(value)
    ? Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1)))
    : value;

/**
 * With its quotes, as HTTP has it. Each operation that may have changed the cluster moves it; a sweep, a drill and a
 * refused request do not. A name that has no cluster has a tag too, so that a create can be approved.
 */
export function etagOf(cluster: Tagged | undefined): string {
  const by = cluster?.changedBy;
  // A plan made in the middle of an operation cannot know how it ends. A repair gives way to an apply, whose tag must hold.
  const isChanging = by !== undefined && by.id === cluster?.leaseHolder && !by.givesWay;
  const facts = cluster ? [cluster.id, by?.id, isChanging, cluster.spec, ...labelsInWords(cluster.labels)] : [];
  return `"${sha256(JSON.stringify(facts, sortedKeys)).slice(0, 32)}"`;
}

/** `ifMatch` is the header: `*`, or tags with commas between them. A shell may have taken their quotes. */
export function requireMatch(name: string, cluster: Tagged | undefined, ifMatch: string | undefined): void {
  if (ifMatch === undefined) return;
  const tags = ifMatch.split(',').map((tag) => tag.trim().replace(/^"?(.*?)"?$/, '"$1"'));
  if (ifMatch.trim() === '*' ? cluster : tags.includes(etagOf(cluster))) return;
  const message = cluster ? `${name} has changed since that plan.` : `There is no cluster named ${name} now.`;
  throw new Refusal(412, 'PreconditionFailed', message, 'Nothing was changed. Run `slipway plan` again.');
}
