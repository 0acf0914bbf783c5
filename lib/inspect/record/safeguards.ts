// Deletion protection and expiry: when a cluster may be deleted, and when it will be. Pure.
import type { Refusal } from '../../failure';
import type { ClusterSpec } from '../../spec/schema';
import { seconds } from '../../spec/values/durations';
import type { ClusterRecord } from '../../store/table/records';

type Dated = Pick<ClusterRecord, 'spec' | 'createdAt'>;

export const lifetime = ({ lifecycle: { ttl } }: ClusterSpec): number => (ttl ? seconds(ttl) : Infinity);
const endOf = ({ spec, createdAt }: Dated): number => Date.parse(createdAt) + lifetime(spec) * 1000;

/** When the sweep deletes the cluster, if it ever does. */
export function expiryOf(cluster: Dated): Date | undefined {
  const { ttl, deletionProtection } = cluster.spec.lifecycle;
  return ttl && !deletionProtection ? new Date(endOf(cluster)) : undefined;
}

export function isExpired(cluster: Dated): boolean {
  return (expiryOf(cluster)?.getTime() ?? Infinity) <= Date.now();
}

/**
 * The request's `ttl` outranks the spec's. A spec that has none keeps one that a request gave, since the file never
 * held it; one that came from the file goes with its line.
 */
export function chooseTtl(
  { lifecycle }: ClusterSpec,
  existing: ClusterRecord | undefined,
  requested: string | undefined,
): { ttl: string | null; fromRequest?: true } {
  if (requested) return requested === 'none' ? { ttl: null } : { ttl: requested, fromRequest: true };
  const kept = existing?.ttlFromRequest ? existing.spec.lifecycle.ttl : undefined;
  // `get --spec` prints the kept one, and applying that changes nothing.
  if (kept && (lifecycle.ttl === undefined || lifecycle.ttl === kept)) return { ttl: kept, fromRequest: true };
  return { ttl: lifecycle.ttl ?? null };
}

/** A `ttl` counts from the cluster's creation, so a short one on an old cluster would be a delete. */
export function expiryProblems(existing: ClusterRecord, spec: ClusterSpec): Refusal['problems'] {
  const end = endOf({ ...existing, spec });
  if (lifetime(spec) === lifetime(existing.spec) || end > Date.now()) return [];
  const message =
    `is ${spec.lifecycle.ttl}, counted from the cluster's creation at ${existing.createdAt}, and so has passed ` +
    `already, at ${new Date(end).toISOString()}. Give a longer one, or run \`slipway delete ${existing.name}\``;
  return [{ path: 'spec.lifecycle.ttl', message }];
}

/** What to tell whoever changes the spec, if the cluster's expiry moves with it. */
export function expiryNote(record: ClusterRecord, spec: ClusterSpec): string | undefined {
  const [before, after] = [record, { ...record, spec }].map((each) => expiryOf(each)?.toISOString());
  if (before === after) return undefined;
  if (!after) return `The cluster was to be deleted at ${before}, and now does not expire.`;
  return isExpired({ ...record, spec })
    ? `The cluster's ttl ended at ${after}. Without deletion protection, the next sweep deletes it.`
    : `The cluster will be deleted at ${after}.`;
}
