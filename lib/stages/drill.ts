import { counted } from '../counted';
import type { Stage, TaskContext } from '../engine/task';
import { onlyTask } from '../engine/task';
import type { Cause } from '../failure';
import { keys } from '../protocol/layout';
import type { DrillReport } from '../protocol/reports';
import { onObjects } from '../resources/identity/permissions';
import type { Memo } from '../resources/shared/resource';
import { done, failed, type Outcome } from '../resources/shared/resource';
import { type Answer, runCommand, runCommandPermissions } from './shared/command';

/** Any failed drill fails validation, and an agent of the first release reports only some. */
async function keepVerdict({ cluster, bucket }: TaskContext, report: DrillReport): Promise<void> {
  const stored = await bucket.readJson<DrillReport>(keys.drill(cluster.id));
  const isNews = report.ok ? stored?.ok === false && stored.backupId === report.backupId : stored?.ok !== false;
  if (isNews) await bucket.writeJson(keys.drill(cluster.id), report);
}

function unfinished(backupId: string, error: Cause): DrillReport {
  return { formatVersion: 1, backupId, ranAt: new Date().toISOString(), seconds: 0, ok: false, error };
}

async function runDrill(context: TaskContext<Memo & { answer?: Answer<DrillReport> }>): Promise<Outcome> {
  const { memo, operation } = context;
  const backupId = operation.options.backup;
  // Kept, so that a failed write of the verdict does not run the drill again.
  memo.answer ??= await runCommand(context, 'drill', () => ({ backupId }), 'a member to restore and read the backup');
  const { answer } = memo;
  if (answer.status === 'pending') memo.answer = undefined;
  if (answer.status === 'failed' && answer.cause.code !== 'BackupNotFound' && answer.cause.code !== 'LeaseLost') {
    await keepVerdict(context, unfinished(backupId ?? 'newest', answer.cause));
  }
  if (answer.status !== 'done') return answer;
  await keepVerdict(context, answer.result);
  const { ok, error, seconds, keysRead, replayed, backupId: tried } = answer.result;
  if (!ok) {
    const hint = error?.hint ?? 'Take a new backup with `slipway backup`, and drill again.';
    return failed('DrillFailed', `Backup ${tried} could not be restored: ${error?.message}`, hint);
  }
  context.note(`Backup ${tried} was restored and read back (${keysRead} keys) in ${seconds.toFixed(1)} s.`);
  if (replayed) {
    const { changes, revision, keysCompared } = replayed;
    context.note(
      `With ${counted(changes, 'change')} replayed, all ${keysCompared} keys were as the live etcd had them at revision ${revision}.`,
    );
  }
  return done;
}

export const drillStage: Stage = {
  name: 'Drill',
  tasks: ({ work }) => (work.drills ? onlyTask('Drill', runDrill) : []),
  endsOperation: ({ work }) => work.drills === true,
  permissions: (stack) => [...runCommandPermissions(stack), onObjects(stack, 'GetObject PutObject', keys.drill('*'))],
};
