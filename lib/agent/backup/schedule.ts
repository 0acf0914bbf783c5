import { keys } from '../../protocol/layout';
import type { ControlPlaneSettings } from '../../protocol/machine-config';
import type { BackupManifest, DrillReport } from '../../protocol/reports';
import { chainFrom } from '../../store/bucket/pieces';
import { readRecord } from '../../store/bucket/records';
import type { MachineContext } from '../base/context';
import { causeOf } from '../base/errors';
import { BucketLock } from '../base/locks';
import { memberName, readSettings } from '../base/stored';
import { isOlder, newestBackup, ownPieces } from '../base/stored-backups';
import { settleDamagedBackups } from './damage';
import { foundDamage, readDrill, runDrill } from './drill';
import type { BackupMachine } from './machine';
import { applyRetention } from './retention';
import { takeSnapshot } from './snapshot';

type Schedule = NonNullable<ControlPlaneSettings['backup']>;

const LOCK_SECONDS = 300;
const DRILL_AGAIN_SECONDS = 300;

/** A failure stands until there is a newer backup to try. One that found no damage is also tried again after a pause. */
function mayHaveMended(failed: DrillReport, newestTakenAt: string, now: Date): boolean {
  return newestTakenAt > failed.ranAt || (!foundDamage(failed) && isOlder(failed.ranAt, DRILL_AGAIN_SECONDS, now));
}

/** No unbroken chain leads from the newest backup to the newest change, so only a new one makes the present restorable. */
async function lacksChain(
  machine: MachineContext,
  generation: number,
  newestId: string,
  last?: DrillReport,
): Promise<boolean> {
  if (last?.error?.code === 'ChangesDamaged' && last.backupId === newestId) return true;
  const manifest = await readRecord<BackupManifest>(machine.bucket, keys.backup(newestId, 'manifest.json'));
  if (!manifest) return false;
  if (manifest.chain?.generation !== generation || !manifest.chain.streamed) return true;
  return (await chainFrom(ownPieces(machine), manifest)).pastGap() !== undefined;
}

async function whatIsDue(
  machine: MachineContext,
  schedule: Schedule,
  generation: number,
): Promise<{ snapshot: boolean; drill: boolean }> {
  const now = new Date();
  const [newest, last] = await Promise.all([newestBackup(machine, schedule.everySeconds), readDrill(machine)]);
  const snapshot =
    !newest ||
    isOlder(newest.takenAt, schedule.everySeconds, now) ||
    (schedule.continuous === true && (await lacksChain(machine, generation, newest.id, last)));
  if (!last || isOlder(last.ranAt, schedule.drillEverySeconds, now)) return { snapshot, drill: true };
  return { snapshot, drill: !last.ok && (snapshot || mayHaveMended(last, newest.takenAt, now)) };
}

/** Every member runs this. The first to find something due does it. */
export async function runDueBackups(machine: BackupMachine): Promise<void> {
  const { bucket, config } = machine;
  const { backup: schedule, generation } = await readSettings(machine);
  // A member that is cut off, or that a restore has left behind, has stale data.
  if (!schedule || !(await machine.isCurrent(generation))) return;
  if (!Object.values(await whatIsDue(machine, schedule, generation)).includes(true)) return;

  const lock = new BucketLock(bucket, keys.backupLock(config.cluster.id), memberName(machine), LOCK_SECONDS);
  if (!(await lock.take())) return;
  const renewal = setInterval(() => lock.keep().catch(() => undefined), (LOCK_SECONDS * 1000) / 3).unref();
  try {
    const due = await whatIsDue(machine, schedule, generation);
    const errors: unknown[] = [];
    // A copy that fails must not stop drills and retention.
    if (due.snapshot) await takeSnapshot(machine).catch((error) => errors.push(error));
    // A drill that left no report may have failed, and the last report then permits nothing.
    await (due.drill ? runDrill(machine) : Promise.resolve())
      .then(() => applyRetention(machine, schedule.keepSeconds))
      .catch((error) => errors.push(error));

    const problem = keys.backupProblem(config.cluster.id);
    if (errors.length > 0) {
      await bucket.writeJson(problem, causeOf(errors[0], 'BackupFailed'));
      throw errors[0];
    }
    if (due.snapshot) await bucket.remove([problem]);
  } finally {
    clearInterval(renewal);
    await lock.release();
  }
}

/** One that works shows that what stopped the last scheduled one is mended, long before the next is due. */
export async function snapshotNow(machine: BackupMachine): Promise<BackupManifest> {
  const manifest = await takeSnapshot(machine);
  await machine.bucket.remove([keys.backupProblem(machine.config.cluster.id)]);
  await settleDamagedBackups(machine);
  return manifest;
}

/** For a member's status: why the last scheduled backup failed, if it did. */
export async function backupProblems({ bucket, config }: MachineContext): Promise<string[]> {
  const problem = await readRecord<{ message: string }>(bucket, keys.backupProblem(config.cluster.id));
  return problem ? [`Could not finish the last scheduled backup: ${problem.message}`] : [];
}
