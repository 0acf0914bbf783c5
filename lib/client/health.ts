// Words for a cluster's health, which the CLI and the page share.
import type { ClusterView, Validation } from '../api/schemas';
import { counted } from '../counted';
import { assessHealth, type Health, type LastFailure } from '../health';

export type EtcdSpace = NonNullable<Validation['etcd']>;

/** A stack of an earlier release gives only the facts. */
export function healthIn(cluster: ClusterView): Health {
  const { name, phase, operation, pending = [], validation } = cluster;
  return cluster.health ?? assessHealth({ name, phase, changing: operation !== undefined, pending, check: validation });
}

/** `valid`, `2 failures`, `valid, 1 warning`, `changing` or `unknown`. */
export function healthWords({ state, failures, warnings }: Health): string {
  const first = state === 'invalid' ? counted(failures, 'failure') : state;
  return warnings > 0 ? `${first}, ${counted(warnings, 'warning')}` : first;
}

export function failureTitle({ kind, status }: Pick<LastFailure, 'kind' | 'status'>): string {
  return `The ${kind} ${status === 'failed' ? 'failed' : 'was cancelled'}`;
}

/** For when no backup's time is known. Only a check that looked, and found none, may say that there is none. */
export function noBackupWords({ spec, validation }: Pick<ClusterView, 'spec' | 'validation'>): string {
  if (!spec.backup.enabled) return 'off';
  return validation?.failures.some(({ kind }) => kind === 'Backup') ? 'none at the last check' : 'not known';
}
