// Changes that reach neither AWS nor Kubernetes. An apply only stores them, so they work on a sick or a stopped cluster. Pure.
import { isDeepStrictEqual } from 'node:util';
import type { ClusterSpec } from '../../spec/schema';
import type { ClusterRecord } from '../../store/table/records';
import { lifetime } from './safeguards';
import { isAsleep } from './sleep';

export type Wishes = Pick<ClusterRecord, 'spec' | 'labels'>;

/** Through JSON, because the table drops what is undefined. */
const isSame = (a: unknown = {}, b: unknown = {}): boolean =>
  isDeepStrictEqual(JSON.parse(JSON.stringify(a)), JSON.parse(JSON.stringify(b)));

export const changesSchedule = (before: ClusterSpec, after: ClusterSpec): boolean =>
  !isSame(before.schedule, after.schedule);

function changedParts({ spec: before, labels }: Wishes, { spec: after, labels: wanted }: Wishes): string[] {
  return [
    !isSame(labels, wanted) && 'the labels',
    changesSchedule(before, after) && 'the schedule',
    !isSame(before.maintenance, after.maintenance) && 'the maintenance window',
    !isSame(before.autoRepair, after.autoRepair) && 'auto repair',
  ].filter((part) => part !== false);
}

/** What such an apply changes, for people. */
export function storedWords(before: Wishes, after: Wishes): string {
  const safeguards = isSame(before.spec.lifecycle, after.spec.lifecycle) ? [] : ['deletion protection or the expiry'];
  return [...changedParts(before, after), ...safeguards].join(', ');
}

/** Whether it lifts deletion protection, puts off the expiry or changes one of the parts above, and nothing else. */
export function needsOnlyStoring(before: ClusterRecord, after: Wishes): boolean {
  const lifts =
    (before.spec.lifecycle.deletionProtection && !after.spec.lifecycle.deletionProtection) ||
    lifetime(after.spec) > lifetime(before.spec);
  const rest = ({ spec: { autoRepair, schedule, maintenance, lifecycle, ...others } }: Wishes): object => ({
    ...others,
    lifecycle: { ...lifecycle, deletionProtection: false, ttl: null },
  });
  // Unfinished work goes on, whatever its labels have become, and a create also whatever its schedule has.
  const isUnfinished = before.phase === 'failed' && !isAsleep(before);
  const changes = before.readyAt
    ? changedParts(before, isUnfinished ? { ...after, labels: before.labels } : after).length > 0
    : !isSame(before.spec.autoRepair, after.spec.autoRepair);
  return (lifts || changes) && isSame(rest(before), rest(after));
}
