// A cluster's health, from its record alone: a list of clusters needs no other read.
import { assessHealth, type Health, type HealthFacts, standingCheck } from '../../health';
import { stackSettings } from '../../stack-settings';
import { type ClusterRecord, isPassing } from '../../store/table/records';
import { pendingOf } from './pending';

export type StoredCheck = NonNullable<ClusterRecord['validation']>;

/** A drill or a defrag holds the lease too, but changes no machine and no data. An auto repair leaves `changedBy` alone. */
export function isChanging({ phase, leaseHolder, leaseNumber, changedBy, lifecycle }: ClusterRecord): boolean {
  if (isPassing(phase)) return true;
  if (leaseHolder === undefined) return false;
  return changedBy?.id === leaseHolder || lifecycle.autoRepair?.repairs?.at(-1)?.lease === leaseNumber;
}

function factsOf(record: ClusterRecord): HealthFacts & { check?: StoredCheck } {
  const { name, phase, validation, lastFailure } = record;
  const { sweepMinutes } = stackSettings();
  const [changing, pending] = [isChanging(record), pendingOf(record)];
  const busy = record.leaseHolder !== undefined;
  return { name, phase, changing, busy, pending, check: validation, lastFailure, sweepMinutes };
}

export const healthOf = (record: ClusterRecord): Health => assessHealth(factsOf(record));

/** The stored validation, unless an operation has outdated it. */
export const standingValidation = (record: ClusterRecord): StoredCheck | undefined => standingCheck(factsOf(record));

/** For the sweep's count, and so its alarm. That must not clear merely because a repair has begun, or was cancelled. */
export function countsAsInvalid(record: ClusterRecord): boolean {
  return healthOf(record).state === 'invalid' || record.validation?.valid === false;
}
