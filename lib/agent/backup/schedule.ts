import { keys } from '../../store/bucket/layout';
import type { ControlPlaneSettings } from '../../store/bucket/machine-config';
import type { BackupManifest, DrillReport } from '../../store/bucket/reports';
import type { AgentContext } from '../context';
import { causeOf } from '../errors';
import { Etcd } from '../etcd/client';
import { volumeGeneration } from '../etcd/volume';
import { BucketLock } from '../locks';
import { memberName, readSettings } from '../stored';
import { drill } from './drill';
import { takeSnapshot } from './snapshot';
import { listBackups, newestBackup, type StoredBackup } from './store';

type Schedule = NonNullable<ControlPlaneSettings['backup']>;

const LOCK_SECONDS = 300;
/** An upload that has no manifest after this long was cut short. */
const UNFINISHED_SECONDS = 3600;

const isOlder = (time: string, seconds: number, now: Date): boolean =>
  now.getTime() - Date.parse(time) >= seconds * 1000;

/** However old they are, the newest backup stays, and so does the last that passed a drill. After a failed drill, all do. */
export function expiredBackups(
  backups: StoredBackup[],
  keepSeconds: number,
  lastDrill: DrillReport | undefined,
  now: Date,
): StoredBackup[] {
  const newest = backups.findLast(({ complete }) => complete);
  return backups.filter(({ id, complete, takenAt }) => {
    if (!complete) return isOlder(takenAt, UNFINISHED_SECONDS, now);
    if (id === newest?.id || id === lastDrill?.backupId || lastDrill?.ok === false) return false;
    return isOlder(takenAt, keepSeconds, now);
  });
}

function readDrill({ bucket, config }: AgentContext): Promise<DrillReport | undefined> {
  return bucket.readJson(keys.drill(config.cluster.id));
}

async function whatIsDue(agent: AgentContext, schedule: Schedule): Promise<{ snapshot: boolean; drill: boolean }> {
  const now = new Date();
  const [newest, last] = await Promise.all([newestBackup(agent, schedule.everySeconds), readDrill(agent)]);
  const snapshot = !newest || isOlder(newest.takenAt, schedule.everySeconds, now);
  const mayHaveMended = last?.ok === false && (snapshot || newest.id !== last.backupId);
  return { snapshot, drill: !last || mayHaveMended || isOlder(last.ranAt, schedule.drillEverySeconds, now) };
}

/** Every member runs this. The first to find something due does it. */
export async function runDueBackups(agent: AgentContext): Promise<void> {
  const { bucket, config } = agent;
  const { backup: schedule, generation, restoreFrom } = await readSettings(agent);
  // A member that is cut off, or that a restore has left behind, has stale data.
  if (!schedule || generation !== (await volumeGeneration(agent)) || !(await new Etcd(agent).hasQuorum())) return;
  if (!Object.values(await whatIsDue(agent, schedule)).includes(true)) return;

  const lock = new BucketLock(bucket, keys.backupLock(config.cluster.id), memberName(agent), LOCK_SECONDS);
  if (!(await lock.take())) return;
  const renewal = setInterval(() => lock.keep().catch(() => undefined), (LOCK_SECONDS * 1000) / 3);
  try {
    const due = await whatIsDue(agent, schedule);
    const errors: unknown[] = [];
    // A copy that fails must not stop drills and retention.
    if (due.snapshot) await takeSnapshot(agent).catch((error) => errors.push(error));
    if (due.drill) await drill(agent, {}).catch((error) => errors.push(error));
    await prune(agent, schedule, restoreFrom?.backupId).catch((error) => errors.push(error));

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

async function prune(agent: AgentContext, { keepSeconds }: Schedule, restoredFrom?: string): Promise<void> {
  const expired = expiredBackups(await listBackups(agent), keepSeconds, await readDrill(agent), new Date());
  const doomed = expired.filter(({ id }) => id !== restoredFrom).flatMap((backup) => backup.keys);
  // Manifests first, so that half a backup is never offered as a whole one.
  await agent.bucket.remove(doomed.filter((key) => key.endsWith('/manifest.json')));
  await agent.bucket.remove(doomed.filter((key) => !key.endsWith('/manifest.json')));
}

/** One that works shows that what stopped the last scheduled one is mended, long before the next is due. */
export async function snapshotNow(agent: AgentContext): Promise<BackupManifest> {
  const manifest = await takeSnapshot(agent);
  await agent.bucket.remove([keys.backupProblem(agent.config.cluster.id)]);
  return manifest;
}
