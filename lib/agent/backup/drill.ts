// A drill restores a backup as a real restore would, reads it back, and stores a report that validation judges.

import { Failure } from '../../failure';
import { keys } from '../../protocol/layout';
import type { DrillReport } from '../../protocol/reports';
import { readRecord } from '../../store/bucket/records';
import type { MachineContext } from '../base/context';
import { causeOf } from '../base/errors';
import { newestBackup, readManifest } from '../base/stored-backups';
import { settleDamagedBackups } from './damage';
import { drillChanges } from './drill-changes';
import type { BackupMachine } from './machine';

export function readDrill({ bucket, config }: MachineContext): Promise<DrillReport | undefined> {
  return readRecord(bucket, keys.drill(config.cluster.id));
}

/** The backup itself is bad, or the changes since. Any other failure may be the machine's or AWS's, and may pass. */
export const foundDamage = ({ error }: DrillReport): boolean =>
  error?.code === 'BackupDamaged' || error?.code === 'ChangesDamaged';

/** Every failure is stored. An older backup that passes says nothing of the newest, so it only ends an older one's failure. */
async function isWorthStoring(machine: BackupMachine, report: DrillReport, newest?: string): Promise<boolean> {
  if (!report.ok || report.backupId === newest) return true;
  const last = await readDrill(machine);
  if (!last || last.ok) return false;
  return last.backupId === report.backupId || (newest !== undefined && last.backupId !== newest);
}

/** Retention removes a backup's manifest first. So one that expires under a drill is not found, rather than damaged. */
async function readBackIfKept(
  machine: BackupMachine,
  backupId: string,
  isNewest: boolean,
): Promise<Pick<DrillReport, 'keysRead' | 'replayed'>> {
  try {
    const keysRead = await machine.readBack(backupId);
    return { keysRead, replayed: isNewest ? await drillChanges(machine, backupId) : undefined };
  } catch (error) {
    if (error instanceof Failure && error.code === 'BackupDamaged') await readManifest(machine, backupId);
    throw error;
  }
}

/** Of the newest backup, unless one is named. It throws only if there is no such backup, or the report is not stored. */
export async function runDrill(
  machine: BackupMachine,
  named?: string,
): Promise<{ report: DrillReport; thrown?: unknown }> {
  const newest = (await newestBackup(machine))?.id;
  const backupId = named ?? newest;
  if (!backupId) throw new Failure('BackupNotFound', 'There is no backup to try.', 'Take one with `slipway backup`.');

  const start = new Date();
  let thrown: unknown;
  const outcome = await readBackIfKept(machine, backupId, backupId === newest).then(
    (read) => ({ ok: true, ...read }),
    (error: unknown) => {
      // A mistyped id is no fault of the cluster's.
      if (error instanceof Failure && error.code === 'BackupNotFound' && backupId !== newest) throw error;
      thrown = error;
      return { ok: false, error: causeOf(error, 'DrillFailed') };
    },
  );
  const seconds = (Date.now() - start.getTime()) / 1000;
  const report: DrillReport = { formatVersion: 1, backupId, ranAt: start.toISOString(), seconds, ...outcome };
  if (await isWorthStoring(machine, report, newest)) {
    await machine.bucket.writeJson(keys.drill(machine.config.cluster.id), report);
  }
  return { report, thrown };
}

/** The verb. A damaged backup is an answer; any other error fails the command, so that it can be tried again. */
export async function drill(machine: BackupMachine, { backupId }: { backupId?: string }): Promise<DrillReport> {
  const { report, thrown } = await runDrill(machine, backupId);
  if (!report.ok && !foundDamage(report)) throw thrown;
  if (report.ok) await settleDamagedBackups(machine);
  return report;
}
