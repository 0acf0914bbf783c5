import type { Run, Stage, Task, TaskContext } from '../../engine/task';
import { Failure } from '../../failure';
import { checkCompatible, checkSnapshot, readPki } from '../../inspect/backups/check';
import type { FoundBackup } from '../../inspect/backups/find';
import { findBackup } from '../../inspect/backups/find';
import { placeOfBackup } from '../../inspect/backups/place';
import { settled } from '../../pki/keys-in-force';
import { revisionByClock } from '../../protocol/machine-config';
import { done, type Outcome } from '../../resources/shared/resource';
import { adoptBackup } from '../shared/adopt-backup';
import { heldBackup, holdPermissions, releaseBackup, requireHeldBackup } from '../shared/held-backup';
import { oneAfterAnother } from '../shared/phases';
import { fitTask } from './fit';
import type { MomentRequest } from './moment';
import { momentTask } from './moment';

/** The backup that was named with a time only says whose backups to take, and is not the one to start from. */
async function chosenBackup(context: TaskContext): Promise<FoundBackup> {
  const { seedBackup = '', seedAt } = context.record;
  return seedAt ? requireHeldBackup(context) : ((await heldBackup(context)) ?? findBackup(seedBackup));
}

async function takeSource(context: TaskContext): Promise<Outcome> {
  if (!context.record.seedBackup) return done;
  const backup = await chosenBackup(context);
  checkCompatible(context.cluster.spec, backup);
  const [pki] = await Promise.all([readPki(backup), checkSnapshot(backup)]).catch(async (error: unknown) => {
    // The source may be mended before the next try.
    if (error instanceof Failure) await releaseBackup(context);
    throw error;
  });
  // The cluster's keys can be recovered from this copy, which must not bring back the source's rotation.
  const backupId = await adoptBackup(context, backup, settled(pki));
  await context.update({
    restoreFrom: { backupId, replay: backup.replay, revision: revisionByClock() },
    seedBackup: undefined,
    seedAt: undefined,
  });
  return releaseBackup(context);
}

function sourceTasks({ record: { seedBackup, seedAt } }: Run): Task[] {
  if (!seedBackup) return [];
  const moment = seedAt && momentTask(sourceMoment(seedBackup, seedAt));
  const check = { key: 'check-backup', label: 'Check backup', poll: takeSource };
  return oneAfterAnother([...(moment ? [moment] : []), fitTask(chosenBackup), check]);
}

/** A rotation may lie between the backup and the time, and the later keys open both. */
function sourceMoment(backup: string, at: string): MomentRequest {
  return { at, place: () => placeOfBackup(backup), keys: async (_context, _moment, _own, later) => later };
}

/** Checks the backup that a create starts from, and makes it the new cluster's own. */
export const checkSourceBackup: Stage = { name: 'Check backup', tasks: sourceTasks, permissions: holdPermissions };
