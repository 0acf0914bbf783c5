// What became of a cluster's recent auto repairs, and whether they forbid another.

import { shortened } from '../../phrases';
import type { Repair } from '../../store/table/auto-repair';
import { listOperations } from '../../store/table/operations';
import type { ClusterRecord, OperationRecord } from '../../store/table/records';
import { ageInSeconds } from '../machines/reports';
import type { UnreadyMachine } from './sick';

/** So many repairs in one pool may fail, or bring a machine that turns sick too. */
const MAX_IN_VAIN = 3;
const PAUSE_AFTER_CANCEL_SECONDS = 3_600;
const REMEMBERED_SECONDS = 86_400;
const MAX_REMEMBERED = 50;

/** In the error of an operation that a request cancelled. Its code is that of a user's own cancel. */
export const GAVE_WAY = 'gave way to';

function outcomeOf(operation: OperationRecord | undefined): Partial<Repair> {
  // So many operations have followed that it no longer matters.
  if (!operation) return { outcome: 'gave-way' };
  const { status, endedAt, error } = operation;
  if (status === 'running') return {};
  if (status === 'failed') return { outcome: status, endedAt, cause: shortened(error?.message ?? '', 200) };
  return { outcome: error?.message.includes(GAVE_WAY) ? 'gave-way' : status, endedAt };
}

/** The stored repairs, with the outcomes of those that have ended. Nothing is looked up while an operation runs. */
export async function recentRepairs({ name, lifecycle, leaseHolder, leaseNumber }: ClusterRecord): Promise<Repair[]> {
  // A sweep may have died between storing one and starting it.
  const repairs = (lifecycle.autoRepair?.repairs ?? []).filter(({ lease }) => lease <= leaseNumber);
  if (leaseHolder || repairs.every(({ outcome }) => outcome)) return repairs;
  const operations = (await listOperations(name, { limit: 10 })).items.filter(({ kind }) => kind === 'auto-repair');
  return repairs.map((repair) =>
    repair.outcome ? repair : { ...repair, ...outcomeOf(operations.find(({ lease }) => lease === repair.lease)) },
  );
}

/** A pool's repairs count for a day, and for as long after as it has a sick machine. */
export function stillCounting(repairs: Repair[], unready: UnreadyMachine[]): Repair[] {
  const counts = ({ pool, startedAt }: Repair): boolean =>
    ageInSeconds(startedAt) < REMEMBERED_SECONDS || unready.some(({ group }) => group.pool === pool);
  return repairs.filter(counts).slice(-MAX_REMEMBERED);
}

/** Why the pool gets no further repair, if it does not. */
export function gaveUpBecause(repairs: Repair[], pool: string, unready: UnreadyMachine[]): string | undefined {
  const turnedSick = (id: string): boolean =>
    repairs.some(({ instanceId }) => instanceId === id) || unready.some((each) => each.id === id && each.overdue);
  const inVain = repairs.filter(
    (repair) => repair.pool === pool && (repair.outcome === 'failed' || repair.replacements?.some(turnedSick)),
  );
  if (inVain.length < MAX_IN_VAIN) return undefined;
  const cause = inVain.at(-1)?.cause;
  const last = cause ? `the last failed with "${cause}"` : 'the last replacement turned sick too';
  return `${inVain.length} repairs in ${pool} did not help (${last})`;
}

/** When the pause after a user's cancel ends, if it has not. */
export function pausedUntil(repairs: Repair[]): string | undefined {
  const { outcome, endedAt } = repairs.at(-1) ?? {};
  if (outcome !== 'cancelled' || !endedAt || ageInSeconds(endedAt) >= PAUSE_AFTER_CANCEL_SECONDS) return undefined;
  return new Date(Date.parse(endedAt) + PAUSE_AFTER_CANCEL_SECONDS * 1000).toISOString();
}
