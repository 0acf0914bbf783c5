// What the sweep's metrics say of the clusters' etcds. Pure.
import { percentOfQuota } from '../../protocol/etcd-space';
import type { Validation, ValidationFailure } from '../../store/table/records';

export type Verdict = Pick<Validation, 'failures' | 'warnings' | 'etcd'>;

export interface EtcdTotals {
  /** Clusters at the warning or past it, the full ones among them. */
  etcdNearlyFull: number;
  /** Clusters whose etcd is full or corrupt. */
  etcdAlarms: number;
  /** Of the fullest etcd, in percent. Absent if no cluster tells its size. */
  etcdQuotaUsed?: number;
}

const isAboutSize = ({ kind, name }: ValidationFailure): boolean => kind === 'EtcdSpace' && name === 'etcd';

export function etcdTotals(verdicts: Verdict[]): EtcdTotals {
  const fills = verdicts.flatMap(
    ({ etcd }) =>
      etcd?.members.map(({ sizeBytes }) => percentOfQuota({ sizeBytes, quotaBytes: etcd.quotaBytes })) ?? [],
  );
  return {
    etcdNearlyFull: verdicts.filter(({ failures, warnings }) => [...failures, ...warnings].some(isAboutSize)).length,
    // The first release's agent names no alarms, but its full etcd is a failure all the same.
    etcdAlarms: verdicts.filter(({ etcd, failures }) => etcd?.alarms.length || failures.some(isAboutSize)).length,
    etcdQuotaUsed: fills.length > 0 ? Math.max(...fills) : undefined,
  };
}
