import { SCHEMA_VERSION } from './records';
import { type Key, sweepKey } from './schema';
import { changes, getItem, updateItem } from './table';

export interface SweepLock {
  schemaVersion: number;
  /** The ARN of the execution that is sweeping. */
  holder?: string;
  takenAt?: string;
  /** When the table was last searched for deleted clusters, and where that search goes on if it did not end. */
  scannedAt?: string;
  scanAfter?: Key;
}

export function getSweepLock(): Promise<SweepLock | undefined> {
  return getItem<SweepLock>(sweepKey);
}

/** Takes the lock if it is free, or still with `dead`, an execution that is known to have ended. */
export function takeSweepLock(holder: string, dead = holder): Promise<boolean> {
  const lock = { schemaVersion: SCHEMA_VERSION, holder, takenAt: new Date().toISOString() };
  return updateItem(sweepKey, changes<SweepLock>(lock), {
    expression: 'attribute_not_exists(#holder) OR #holder IN (:holder, :dead)',
    values: { ':holder': holder, ':dead': dead },
  });
}

async function updateHeld(holder: string, fields: Partial<SweepLock>): Promise<void> {
  await updateItem(sweepKey, changes<SweepLock>(fields), {
    expression: '#holder = :holder',
    values: { ':holder': holder },
  });
}

export function saveScan(holder: string, scan: Pick<SweepLock, 'scannedAt' | 'scanAfter'>): Promise<void> {
  return updateHeld(holder, scan);
}

export function releaseSweepLock(holder: string): Promise<void> {
  return updateHeld(holder, { holder: undefined });
}
