// How full etcd is: what members report of it, and the limits that they and the workflows both go by. Pure.

export const MIB = 2 ** 20;

/** From this share of its quota on, validation warns of a database. */
export const WARNING_SHARE = 0.8;

export interface Space {
  /** Of the database's file, which is what counts against the quota. */
  sizeBytes: number;
  /** The part that holds data and its history. Defragmenting gives the rest back. */
  inUseBytes: number;
  /** What this etcd was started with, which during a change may not be the spec's. */
  quotaBytes: number;
}

export interface EtcdAlarm {
  /** `NOSPACE` or `CORRUPT`. Either stops the writes of the whole cluster. */
  type: string;
  /** Who raised it. Absent if that is no longer a member. */
  member?: string;
}

/** The first release's agent gives neither `space` nor `alarms`, and calls every member of a full etcd unhealthy. */
export interface EtcdStatus {
  quorum: boolean;
  /** A full member that answers is healthy. */
  members: { name: string; healthy: boolean; learner: boolean; space?: Space }[];
  alarms?: EtcdAlarm[];
  /** Why the members' last try at defragmenting by themselves failed. */
  defragProblem?: string;
}

export interface DefragReport {
  /** In the order in which they were defragmented. */
  members: { name: string; leader: boolean; beforeBytes: number; afterBytes: number }[];
  /** Members that did not answer. */
  skipped: string[];
  /** etcd was full before. */
  wasFull: boolean;
}

/** More than etcd's largest request of 1.5 MiB, so that a database which refused one never has room. */
export function headroom(quotaBytes: number): number {
  return Math.min(Math.max(quotaBytes / 10, 2 * MIB), 64 * MIB);
}

export function hasRoom({ sizeBytes, quotaBytes }: Pick<Space, 'sizeBytes' | 'quotaBytes'>): boolean {
  return sizeBytes + headroom(quotaBytes) <= quotaBytes;
}

export function isNearlyFull({ sizeBytes, quotaBytes }: Pick<Space, 'sizeBytes' | 'quotaBytes'>): boolean {
  return sizeBytes >= WARNING_SHARE * quotaBytes;
}

/** Rounded down, so that it never shows a limit as reached before it is. */
export function percentOfQuota({ sizeBytes, quotaBytes }: Pick<Space, 'sizeBytes' | 'quotaBytes'>): number {
  return Math.floor((100 * sizeBytes) / quotaBytes);
}

export function hasAlarm(alarms: { type: string }[] | undefined, type: 'NOSPACE' | 'CORRUPT'): boolean {
  return alarms?.some((alarm) => alarm.type === type) ?? false;
}

/**
 * etcd serves reads and deletes, and refuses new data. The first release's agent shows that only by a contradiction:
 * `quorum` is a health check that overlooks a full database, and `healthy` is the same check without that allowance.
 */
export function isFull(etcd: EtcdStatus | undefined): boolean {
  if (!etcd) return false;
  if (etcd.alarms) return hasAlarm(etcd.alarms, 'NOSPACE');
  return etcd.quorum && etcd.members.length > 0 && etcd.members.every(({ healthy }) => !healthy);
}

export const inMiB = (bytes: number): string => `${Number((bytes / MIB).toFixed(1))} MiB`;

/** Advice for data of this size: a quota that leaves it below the warning, as far as the spec allows. */
export function raiseQuota(dataBytes: number): string {
  const quotaMiB = Math.min(8192, Math.ceil((1.5 * dataBytes) / MIB / 16) * 16);
  return `\`controlPlane.etcd.quotaMiB\` to ${quotaMiB}`;
}
