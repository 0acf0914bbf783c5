import { isDeepStrictEqual } from 'node:util';
import type { Run } from '../../engine/task';
import type { Contents } from '../../inspect/record/addons';
import { contentsOf, possibleContents } from '../../inspect/record/addons';
import { changesSchedule } from '../../inspect/record/store-only';
import { upgradeOf } from '../../inspect/record/versions';
import { canonicalJson } from '../../resources/identity/documents';
import type { ClusterSpec } from '../../spec/schema';
import type { ClusterRecord, Resolved } from '../../store/table/records';

// What is stored just before a spec becomes the cluster's, for an operation that then stops early.

/** Comes before `next` is stored, so that a plan still names what an operation that stops early has yet to take away. */
export async function noteDeparting(run: Run, next: ClusterSpec): Promise<void> {
  if (run.lifecycle.kubernetes?.version === undefined) return;
  const [before, after] = [possibleContents(run), contentsOf({ ...run.cluster, spec: next })];
  const departing = (part: keyof Contents): string[] | undefined => {
    const left = before[part].filter((old) => !after[part].some((each) => isDeepStrictEqual(each, old)));
    return left.length > 0 ? [...new Set(left.map((each) => canonicalJson(each)))] : undefined;
  };
  await run.saveLifecycle('addons', { departingAccess: departing('access'), departingAddons: departing('addons') });
}

/** Stores what a way back needs, before `next` becomes the cluster's. */
export async function noteUpgrade(run: Run, next: Resolved): Promise<void> {
  const { lifecycle, resolved } = run.record;
  const from = lifecycle.kubernetes?.version;
  if (from === undefined || !resolved) return;
  const unfinished = upgradeOf(run.record);
  const to = next.kubernetesVersion === from ? unfinished?.to : next.kubernetesVersion;
  if (to === undefined) return;
  const { agentSha256, agentFeatures } = resolved;
  const begun = unfinished ?? { since: new Date().toISOString(), agentSha256, agentFeatures };
  await run.saveLifecycle('upgrade', {
    since: undefined,
    agentSha256: undefined,
    agentFeatures: undefined,
    startedOn: undefined,
    ...begun,
    from,
    to,
  });
}

/** What is stored with a request's spec. A roll and a repair bring none, and leave all this as it was given. */
export function besideSpec({ record, operation: { spec, options, startedAt } }: Run): Partial<ClusterRecord> {
  if (!spec) return {};
  // A new schedule begins with its next trigger.
  const schedule = changesSchedule(record.spec, spec) && { scheduledUpTo: startedAt };
  return { labels: options.labels, ttlFromRequest: options.ttlFromRequest, ...schedule };
}
