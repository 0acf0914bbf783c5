// What is known of a cluster's health, and how old that is. `validate`, `get`, `list`, the sweep and the page all go by
// `assessHealth`. Pure, and free of Node.js, since the page loads it too.
import { counted } from './counted';
import { completeHint, withoutDiagnose } from './hints';

export const HEALTH_STATES = ['valid', 'invalid', 'changing', 'unknown', 'stopped'] as const;
export type HealthState = (typeof HEALTH_STATES)[number];

interface Finding {
  kind: string;
  name: string;
  message: string;
}

/** The last operation that did not succeed, until a later one makes up for it. */
export interface LastFailure {
  operation: string;
  kind: string;
  status: 'failed' | 'cancelled';
  endedAt: string;
  error: { code: string; message: string; hint: string };
}

/** The result of a validation, as far as health needs it. */
export interface Check {
  valid: boolean;
  checkedAt: string;
  statusAt?: string;
  newestBackupAt?: string;
  failures: Finding[];
  warnings: Finding[];
  /** An operation has changed the cluster since. */
  outdated?: boolean;
}

export interface HealthFacts {
  name: string;
  phase: string;
  /** An operation that may change the cluster is running. */
  changing: boolean;
  /** An operation of any kind is running. Sweeps leave the cluster alone meanwhile, and requests are refused. */
  busy?: boolean;
  /** What an unfinished operation has left to do. */
  pending: Finding[];
  check?: Check;
  lastFailure?: LastFailure;
  /** Default: 5. */
  sweepMinutes?: number;
}

export interface Health {
  state: HealthState;
  summary: string;
  failures: number;
  warnings: number;
  checkedAt?: string;
  statusAt?: string;
  newestBackupAt?: string;
  lastFailure?: LastFailure;
  next?: string;
}

const MINUTE = 60_000;
/** How long a failure is shown on a cluster that it did not leave unfinished. */
const FAILURE_SHOWN_MINUTES = 24 * 60;
/** Kinds of failure, each before those that it can bring about. */
const CAUSES_FIRST = [
  ...['Boot', 'Key', 'Image', 'EtcdSpace', 'ControlPlane', 'Etcd', 'ApiServer', 'Status'],
  ...['InstanceGroup', 'Machine', 'Node', 'Target', 'Workload'],
];

/** The likeliest cause first. */
export function causesFirst<T extends Finding>(findings: T[]): T[] {
  const rank = ({ kind }: T): number => (CAUSES_FIRST.includes(kind) ? CAUSES_FIRST.indexOf(kind) : Infinity);
  return findings.toSorted((a, b) => Number(rank(a) > rank(b)) - Number(rank(a) < rank(b)));
}

/** A stored list is cut short, and its last entry then begins with the number of the others. */
const countOf = (findings: Finding[]): number =>
  findings.reduce((sum, { kind, message }) => sum + (kind === 'More' ? Number.parseInt(message, 10) : 1), 0);

/** The last check, unless an operation is changing the cluster or has changed it since. */
export function standingCheck<T extends Check>(facts: HealthFacts & { check?: T }): T | undefined {
  const { check, changing, phase, pending } = facts;
  if (!check || check.outdated || changing || phase === 'deleted' || phase === 'stopped') return undefined;
  // The first release marked nothing as outdated. No check of a cluster with unfinished work finds it valid.
  return check.valid && (phase === 'failed' || pending.length > 0) ? undefined : check;
}

type Verdict = Pick<Health, 'state' | 'summary'> & Partial<Health>;

function verdictOf(facts: HealthFacts, now: number): Verdict {
  const { phase, changing, pending, sweepMinutes = 5 } = facts;
  if (changing) return { state: 'changing', summary: 'an operation is changing it' };
  if (phase === 'deleted') return { state: 'unknown', summary: 'it has been deleted' };
  if (phase === 'stopped') return { state: 'stopped', summary: 'it runs no machine, and keeps its data' };
  const check = standingCheck(facts);
  // One sweep may be late, or skip its turn.
  const isRecent = check && now - Date.parse(check.checkedAt) <= (2 * sweepMinutes + 1) * MINUTE;
  if (check && isRecent) {
    const { valid, checkedAt, statusAt } = check;
    const [failures, warnings] = [countOf(check.failures), countOf(check.warnings)];
    const summary = valid ? 'no check failed' : (causesFirst(check.failures)[0]?.message ?? 'a check failed');
    return { state: valid ? 'valid' : 'invalid', summary, failures, warnings, checkedAt, statusAt };
  }
  if (pending.length > 0 || phase === 'failed') {
    const summary = pending[0]?.message ?? 'the last operation has not finished';
    return { state: 'invalid', summary, failures: Math.max(1, pending.length) };
  }
  if (!check) return { state: 'unknown', summary: 'it has not been checked since its last operation' };
  const why = facts.busy ? 'none does while an operation runs' : `one is due every ${counted(sweepMinutes, 'minute')}`;
  const summary = `no sweep has checked it for too long; ${why}`;
  return { state: 'unknown', summary, checkedAt: check.checkedAt, statusAt: check.statusAt };
}

function shownFailure({ name, phase, changing, lastFailure }: HealthFacts, now: number): LastFailure | undefined {
  if (!lastFailure || changing) return undefined;
  const isOver = phase !== 'failed' && phase !== 'deleted';
  if (isOver && now - Date.parse(lastFailure.endedAt) > FAILURE_SHOWN_MINUTES * MINUTE) return undefined;
  const hint = withoutDiagnose(completeHint(lastFailure.error.hint, { cluster: name }));
  return { ...lastFailure, error: { ...lastFailure.error, hint } };
}

function nextCommand(
  { name, phase, pending, busy }: HealthFacts,
  { state, summary }: Verdict,
  last?: LastFailure,
): string | undefined {
  const left = pending[0]?.name;
  if (state === 'changing' || busy) return `slipway operations ${name} --follow`;
  if (left === 'delete') return `slipway delete ${name} --yes`;
  if (left === 'stop' || left === 'start' || state === 'stopped') return `slipway start ${name}`;
  if (left === 'rotation') return /`(slipway rotate [^`]+)`/.exec(pending[0]?.message ?? '')?.[1];
  // Of the remedies that failures name, this alone needs no decision and replaces nothing.
  if (summary.includes('slipway defrag') && last?.kind !== 'defrag') return `slipway defrag ${name}`;
  // Finishing a restore drops data, so that is never offered as the obvious step.
  if (last?.status === 'cancelled' && phase === 'failed' && left !== 'restore')
    return `slipway get ${name} --spec | slipway apply -f -`;
  if (last?.status === 'failed' && state !== 'valid') return `slipway diagnose ${name} --operation ${last.operation}`;
  if (state === 'invalid') return `slipway diagnose ${name}`;
  if (state === 'unknown' && phase !== 'deleted') return `slipway validate ${name}`;
  return last && `slipway operations ${name} ${last.operation}`;
}

export function assessHealth(facts: HealthFacts, now: number = Date.now()): Health {
  const verdict = verdictOf(facts, now);
  const lastFailure = shownFailure(facts, now);
  return {
    failures: 0,
    warnings: 0,
    ...verdict,
    // No operation makes a backup younger, so even an outdated check tells of one.
    newestBackupAt: facts.check?.newestBackupAt,
    lastFailure,
    next: nextCommand(facts, verdict, lastFailure),
  };
}
