// Which backups may go.

import { keys } from '../../protocol/layout';
import type { ControlPlaneSettings } from '../../protocol/machine-config';
import type { DrillReport } from '../../protocol/reports';
import { removeInOrder, removePiecesBefore } from '../../store/bucket/backup-expiry';
import type { MachineContext } from '../base/context';
import { readSettings } from '../base/stored';
import { isOlder, listBackups, ownPieces, type StoredBackup } from '../base/stored-backups';
import { readDrill } from './drill';

/** An upload that has no manifest this long after its last write was cut short. */
const UNFINISHED_SECONDS = 3600;

/** However old they are, the newest backup stays, and so does the last that passed a drill. After a failed drill, all do. */
export function expiredBackups(
  backups: StoredBackup[],
  keepSeconds: number,
  lastDrill: DrillReport | undefined,
  now: Date,
): StoredBackup[] {
  const newest = backups.findLast(({ complete }) => complete);
  return backups.filter(({ id, complete, takenAt, writtenAt }) => {
    if (!complete) return isOlder(writtenAt, UNFINISHED_SECONDS, now);
    if (id === newest?.id || id === lastDrill?.backupId || lastDrill?.ok === false) return false;
    return isOlder(takenAt, keepSeconds, now);
  });
}

function heldBackups({ restoreFrom }: ControlPlaneSettings): string[] {
  return restoreFrom ? [restoreFrom.backupId] : [];
}

export async function applyRetention(machine: MachineContext, keepSeconds: number): Promise<void> {
  const [backups, lastDrill] = await Promise.all([listBackups(machine), readDrill(machine)]);
  // Nothing goes unless the listing shows a backup that a drill has tried. Without a report, any may be the last good one.
  if (!backups.some(({ id, complete }) => complete && id === lastDrill?.backupId)) return;
  const expired = expiredBackups(backups, keepSeconds, lastDrill, new Date());
  if (expired.length === 0) return;
  // Read last: a restore may have begun during the snapshot or the drill.
  const settings = await readSettings(machine);
  // The restore is putting its backup back, and has not named it yet.
  if (settings.stoppedForRestore) return;
  const held = heldBackups(settings);
  await removeInOrder(
    machine.bucket,
    expired.filter(({ id }) => !held.includes(id)).flatMap((backup) => backup.keys),
  );
  const kept = backups.filter((backup) => backup.complete && !expired.includes(backup));
  await removePiecesBefore(
    ownPieces(machine),
    kept.map(({ id }) => keys.backup(id, 'manifest.json')),
  );
}
