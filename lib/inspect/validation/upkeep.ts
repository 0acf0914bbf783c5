// What goes wrong with time: backups, drills, certificates, images and versions. Pure.

import type { DrillReport, MemberStatus } from '../../protocol/reports';
import { endOfLifeWarning } from '../../spec/versions';
import type { ClusterRecord, ValidationFailure } from '../../store/table/records';
import { ageInSeconds } from '../machines/reports';
import { IMAGE_WARNING_DAYS, isOverdue } from '../record/risks';

const DAY = 86_400;
/** Twice the time by which even the last member has stored a change. */
const STALLED_SECONDS = 60;
const CERTIFICATE_WARNING_DAYS = 30;

export function backupFailures({ spec }: ClusterRecord, { newestBackup, takenAt }: MemberStatus): ValidationFailure[] {
  if (!spec.backup.enabled) return [];
  if (!newestBackup) return [{ kind: 'Backup', name: 'etcd', message: 'there is no backup of etcd' }];
  if (!isOverdue(newestBackup.takenAt, spec.backup.every, new Date(takenAt))) return [];
  const message = `the newest backup is stale: it is from ${newestBackup.takenAt}, and one is due every ${spec.backup.every}`;
  return [{ kind: 'Backup', name: newestBackup.id, message }];
}

/** One member that is up to date shows that the bucket is. */
export function streamFailures({ spec }: ClusterRecord, current: MemberStatus[]): ValidationFailure[] {
  if (!spec.backup.enabled || !spec.backup.continuous) return [];
  const streams = current.flatMap(({ apiReady, stream }) => (apiReady && stream ? [stream] : []));
  const behind = Math.min(...streams.map(({ behindSeconds }) => behindSeconds));
  const cause = streams.find(({ position }) => position?.problem)?.position?.problem ?? 'See `slipway diagnose`';
  const stalled = `the stream of changes has stalled, and a restore would lose the last ${behind} s or more. ${cause}`;
  const uncopied = streams.find(({ position }) => position?.copyProblem)?.position?.copyProblem;
  return [
    ...(streams.length > 0 && behind > STALLED_SECONDS ? [{ kind: 'Backup', name: 'stream', message: stalled }] : []),
    ...(uncopied && spec.backup.copyTo ? [{ kind: 'Backup', name: 'stream-copy', message: uncopied }] : []),
  ];
}

export function drillFailures(
  { spec, readyAt, lifecycle }: ClusterRecord,
  drill: DrillReport | undefined,
  now: Date,
): ValidationFailure[] {
  if (!spec.backup.enabled) return [];
  if (drill && !drill.ok) {
    const message = `the drill of backup ${drill.backupId} failed: ${drill.error?.message ?? 'it gave no cause'}`;
    return [{ kind: 'Drill', name: drill.backupId, message }];
  }
  const last = drill?.ranAt ?? readyAt;
  const times = [last, lifecycle.kubernetes?.wokeAt ?? last];
  if (!times.every((time) => time && isOverdue(time, spec.backup.drillEvery, now))) return [];
  const message = `a drill is overdue: none has run since ${last}, and one is due every ${spec.backup.drillEvery}`;
  return [{ kind: 'Drill', name: 'etcd', message }];
}

/** Stale statuses count too, since an expired certificate is a likely reason for one. */
export function expiries(statuses: MemberStatus[], now: Date): Record<'failures' | 'warnings', ValidationFailure[]> {
  const found = { failures: [] as ValidationFailure[], warnings: [] as ValidationFailure[] };
  for (const { member, certificates } of statuses) {
    for (const { name, expiresAt } of certificates) {
      const left = -ageInSeconds(expiresAt, now);
      if (left > CERTIFICATE_WARNING_DAYS * DAY) continue;
      const message = `certificate ${name} of ${member} ${left > 0 ? 'expires' : 'expired'} at ${expiresAt}`;
      found[left > 0 ? 'warnings' : 'failures'].push({ kind: 'Certificate', name: `${member}/${name}`, message });
    }
  }
  const token = statuses
    .flatMap(({ joinTokenExpiresAt }) => joinTokenExpiresAt ?? [])
    .sort()
    .at(-1);
  if (token && ageInSeconds(token, now) > 0) {
    const message = `the join token expired at ${token}, so new workers cannot join`;
    found.failures.push({ kind: 'JoinToken', name: 'workers', message });
  }
  return found;
}

export function ageWarnings({ name: cluster, resolved }: ClusterRecord, now: Date): ValidationFailure[] {
  if (!resolved) return [];
  const images = Object.entries(resolved.images).flatMap(([name, { id, createdAt }]) => {
    const days = createdAt ? Math.floor(ageInSeconds(createdAt, now) / DAY) : 0;
    const message = `image ${id} of ${name} is ${days} days old; \`slipway roll ${cluster} --update-image\` takes the newest`;
    return days > IMAGE_WARNING_DAYS ? [{ kind: 'Image', name, message }] : [];
  });
  const versions = new Set([resolved.kubernetesVersion, ...Object.values(resolved.heldVersions ?? {})]);
  const ended = [...versions].flatMap((name) => {
    const message = endOfLifeWarning(name, now);
    return message ? [{ kind: 'Version', name, message }] : [];
  });
  return [...images, ...ended];
}
