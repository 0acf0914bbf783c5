// What goes wrong with a cluster in time, unless someone acts. From its record alone, so that a list needs no other read.
import { ageInSeconds, seconds } from '../../spec/values/durations';
import { END_OF_LIFE, minorOf } from '../../spec/versions';
import { stackSettings } from '../../stack-settings';
import type { ClusterRecord } from '../../store/table/records';
import { expiryOf } from './safeguards';
import { dueTrigger } from './sleep';
import { runningVersionsOf } from './versions';

export interface Risk {
  kind: 'EndOfLife' | 'Image' | 'Backup' | 'Certificate' | 'Expiry' | 'Schedule';
  /** For a column, and so without a space. */
  summary: string;
  message: string;
}

const DAY = 86_400;
export const IMAGE_WARNING_DAYS = 90;
const END_OF_LIFE_NOTICE_DAYS = 60;
/** On top of one missed turn, for the members' timers and the work itself. */
const GRACE_SECONDS = 120;

export const isOverdue = (last: string, every: string, now: Date): boolean =>
  ageInSeconds(last, now) > 2 * seconds(every) + GRACE_SECONDS;

function roughly(age: number): string {
  if (age >= DAY) return `${Math.floor(age / DAY)}d`;
  return age >= 3_600 ? `${Math.floor(age / 3_600)}h` : `${Math.max(0, Math.floor(age / 60))}m`;
}

function endOfLife(record: ClusterRecord, now: Date): Risk | undefined {
  const [oldest] = runningVersionsOf(record);
  const end = oldest && END_OF_LIFE[minorOf(oldest)];
  if (!end || -ageInSeconds(end, now) > END_OF_LIFE_NOTICE_DAYS * DAY) return undefined;
  const isPast = now.toISOString().slice(0, 10) > end;
  const message = `Kubernetes ${minorOf(oldest)} ${isPast ? 'reached' : 'reaches'} its end of life on ${end}`;
  return { kind: 'EndOfLife', summary: isPast ? 'end-of-life' : `end-of-life:${end}`, message };
}

function oldImage({ resolved }: ClusterRecord, now: Date): Risk | undefined {
  const ages = Object.values(resolved?.images ?? {}).map(({ createdAt }) =>
    createdAt ? ageInSeconds(createdAt, now) : 0,
  );
  const days = Math.floor(Math.max(0, ...ages) / DAY);
  if (days <= IMAGE_WARNING_DAYS) return undefined;
  return { kind: 'Image', summary: `image:${days}d`, message: `its oldest image is ${days} days old` };
}

/** As of the last check, which alone knows of backups. A stopped cluster's last backup does not age. */
function oldBackup(record: ClusterRecord, now: Date): Risk | undefined {
  const { spec, validation } = record;
  if (!spec.backup.enabled) return { kind: 'Backup', summary: 'backup:off', message: 'its backups are off' };
  if (!validation || record.lifecycle.sleep) return undefined;
  const { newestBackupAt, checkedAt, failures } = validation;
  const isStale = failures.some(({ kind }) => kind === 'Backup');
  if (!newestBackupAt)
    return isStale ? { kind: 'Backup', summary: 'backup:none', message: 'it has no backup' } : undefined;
  const isOld = isOverdue(newestBackupAt, spec.backup.every, new Date(checkedAt));
  const age = roughly(ageInSeconds(newestBackupAt, now));
  return isOld
    ? { kind: 'Backup', summary: `backup:${age}`, message: `its newest backup is from ${newestBackupAt}` }
    : undefined;
}

function certificate({ validation }: ClusterRecord): Risk | undefined {
  const found = [...(validation?.failures ?? []), ...(validation?.warnings ?? [])].find(
    ({ kind }) => kind === 'Certificate',
  );
  return found && { kind: 'Certificate', summary: 'certificate', message: found.message };
}

function expiry(record: ClusterRecord, now: Date): Risk | undefined {
  const at = expiryOf(record)?.toISOString();
  if (!at) return undefined;
  const summary = `expires:${roughly(-ageInSeconds(at, now))}`;
  return { kind: 'Expiry', summary, message: `its ttl ends at ${at}, and it is then deleted` };
}

/** Two sweeps have passed over a trigger, as they do while a stop is refused. */
function missedTrigger(record: ClusterRecord, now: Date): Risk | undefined {
  const trigger = dueTrigger(record, now);
  const at = trigger?.at.toISOString();
  if (!trigger || !at || ageInSeconds(at, now) < 2 * 60 * (stackSettings().sweepMinutes ?? 5)) return undefined;
  const message = `the ${trigger.action} that was scheduled for ${at} has not begun; \`slipway ${trigger.action} ${record.name}\` says why`;
  return { kind: 'Schedule', summary: `${trigger.action}-overdue`, message };
}

export function risksOf(record: ClusterRecord, now: Date = new Date()): Risk[] {
  if (record.doomed || record.phase === 'deleted') return [];
  return [endOfLife, oldImage, oldBackup, certificate, expiry, missedTrigger].flatMap(
    (find) => find(record, now) ?? [],
  );
}
