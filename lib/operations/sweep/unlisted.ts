// The first release left a deleted cluster's record with its spec, out of the index and with no expiry. Only a scan of the
// whole table finds those, so it is made seldom, and spread over as many sweeps as it takes.

import { ageInSeconds } from '../../inspect/machines/reports';
import { keepUntilOf } from '../../store/bucket/backup-folders';
import { getLastCluster } from '../../store/table/clusters';
import { findUnlisted, updateDeletedCluster } from '../../store/table/expiry';
import { listOperations } from '../../store/table/operations';
import { getSweepLock, saveScan } from '../../store/table/sweep-lock';

const SCAN_EVERY_SECONDS = 30 * 86_400;

/** Gives the record the times that its delete would have given it. */
async function enlist(name: string): Promise<void> {
  const record = await getLastCluster(name);
  if (record?.phase !== 'deleted' || record.expiresAt || record.keptUntil) return;
  const [last] = (await listOperations(name, { limit: 1 })).items;
  const deletedAt = last?.endedAt ?? new Date().toISOString();
  const keptUntil = last?.options.purge ? deletedAt : keepUntilOf(record, new Date(deletedAt));
  await updateDeletedCluster(record, { deletedAt, keptUntil });
}

/** A sweep that a user asked for scans whether or not it is time. */
export async function enlistDeleted(execution: string, requested: boolean, inTime: () => boolean): Promise<void> {
  let { scannedAt, scanAfter } = (await getSweepLock()) ?? {};
  if (!requested && !scanAfter && scannedAt && ageInSeconds(scannedAt) < SCAN_EVERY_SECONDS) return;
  do {
    const { names, next } = await findUnlisted(scanAfter);
    for (const name of names) await enlist(name);
    scanAfter = next;
  } while (scanAfter && inTime());
  await saveScan(execution, { scanAfter, scannedAt: new Date().toISOString() });
}
