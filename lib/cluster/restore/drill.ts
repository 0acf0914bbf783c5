import { done, failed, type Outcome } from '../../resources/resource';
import { runCommand } from '../machines/command';
import type { TaskContext } from '../workflow/task';

export async function drill(context: TaskContext): Promise<Outcome> {
  const backupId = context.operation.options.backup;
  const answer = await runCommand(context, 'drill', () => ({ backupId }), 'a member to restore and read the backup');
  if (answer.status !== 'done') return answer;
  const { ok, error, seconds, keysRead, backupId: tried } = answer.result;
  if (!ok) {
    const hint = error?.hint ?? 'Take a new backup with `slipway backup`, and drill again.';
    return failed('DrillFailed', `Backup ${tried} could not be restored: ${error?.message}`, hint);
  }
  context.note(`Backup ${tried} was restored and read back (${keysRead} keys) in ${seconds.toFixed(1)} s.`);
  return done;
}
