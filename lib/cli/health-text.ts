// A cluster's health, for the terminal.
import type { ClusterView, Validation } from '../client';
import { type EtcdSpace, failureTitle, healthIn, healthWords, noBackupWords } from '../client/health';
import { causesFirst, type Health } from '../health';
import { completeCommand, type Place, withCommands } from '../hints';
import { shortened } from '../phrases';
import { inMiB, isNearlyFull, percentOfQuota } from '../protocol/etcd-space';
import { elapsed, oneLine, table } from './text';

/** In a list, where `get` has the whole. */
const LONGEST_CAUSE = 300;

export const ago = (time: string): string => `${elapsed(time)} ago`;

export function checkedText({ checkedAt, statusAt }: Pick<Health, 'checkedAt' | 'statusAt'>): string {
  if (!checkedAt) return 'none that still holds';
  return statusAt ? `${ago(checkedAt)}; the members' status is from ${ago(statusAt)}` : ago(checkedAt);
}

/** What `get` and `validate` lead with. */
export function lastFailureText({ lastFailure }: Health, place: Place): string[] {
  if (!lastFailure) return [];
  const { operation, endedAt, error } = lastFailure;
  const title = `${failureTitle(lastFailure)} ${ago(endedAt)} (operation ${operation}): ${error.message}`;
  return [withCommands(`${title}\n${error.hint}`.trim(), place)];
}

export function nextText({ next }: Health, place: Place): string[] {
  return next ? [`Next: ${completeCommand(next, place)}`] : [];
}

/** Rows for the facts of `get`. */
export function healthFacts(cluster: ClusterView, place: Place): string[][] {
  const health = healthIn(cluster);
  const { state, summary, newestBackupAt } = health;
  const words = healthWords(health);
  return [
    ['Health', state === 'valid' ? words : `${words}: ${withCommands(summary, place)}`],
    ['Last check', checkedText(health)],
    ['Last backup', cluster.spec.backup.enabled && newestBackupAt ? ago(newestBackupAt) : noBackupWords(cluster)],
    ...(cluster.restorable ? [['Restorable', `from ${cluster.restorable.from} to ${cluster.restorable.to}`]] : []),
  ];
}

/** For each cluster of a list that needs someone: the cause, and the next command. */
export function causesText(clusters: ClusterView[], flags?: string): string[] {
  return clusters.flatMap((cluster) => {
    const health = healthIn(cluster);
    const { state, summary, lastFailure: last } = health;
    if (!last && (state !== 'invalid' || cluster.phase === 'deleted')) return [];
    const place = { cluster: cluster.name, flags };
    const cause = last ? `${failureTitle(last)} ${ago(last.endedAt)}: ${last.error.message}` : summary;
    const line = `${cluster.name}: ${withCommands(shortened(oneLine(cause), LONGEST_CAUSE), place)}`;
    return [[line, ...nextText(health, place)].join('\n  ')];
  });
}

export function etcdText(etcd: EtcdSpace | undefined): string[] {
  if (!etcd) return [];
  const { quotaBytes } = etcd;
  const rows = etcd.members.map(({ name, sizeBytes, inUseBytes }) => [
    name,
    inMiB(sizeBytes),
    inMiB(inUseBytes),
    `${percentOfQuota({ sizeBytes, quotaBytes })}% of ${inMiB(quotaBytes)}${isNearlyFull({ sizeBytes, quotaBytes }) ? ' (!)' : ''}`,
  ]);
  const alarms = `Alarms: ${oneLine(etcd.alarms.join(', ')) || 'none'}`;
  return [`ETCD\n${table([['MEMBER', 'SIZE', 'IN USE', 'QUOTA'], ...rows])}\n${alarms}`];
}

export function findingsText(
  { failures, warnings }: Pick<Validation, 'failures' | 'warnings'>,
  place: Place,
): string[] {
  return Object.entries({ WARNINGS: warnings, 'VALIDATION ERRORS': causesFirst(failures) })
    .filter(([, findings]) => findings.length > 0)
    .map(([title, findings]) => {
      const rows = findings.map(({ kind, name, message }) => [kind, name, withCommands(message, place)]);
      return `${title}\n${table([['KIND', 'NAME', 'MESSAGE'], ...rows])}`;
    });
}
