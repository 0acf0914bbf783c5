// Has a member bring the cluster's own objects into line with its keys.
import type { Run, Task, TaskContext } from '../../engine/task';
import { few } from '../../phrases';
import type { Outcome } from '../../resources/shared/resource';
import { runCommand } from '../shared/command';

export async function followKeys(context: TaskContext, newJoinToken = false): Promise<Outcome> {
  const answer = await runCommand(
    context,
    'follow-keys',
    () => ({ newJoinToken }),
    "the cluster's objects to follow its keys",
  );
  if (answer.status !== 'done') return answer;
  const { old, renewed, refused } = answer.result;
  const note = (fate: string, secrets: string[]): void => {
    if (secrets.length > 0) context.note(`These Secrets ${fate}: ${few(secrets, 30)}.`);
  };
  note('hold tokens of the old key. `--complete` replaces them, and copies of them then stop working', old);
  note('get new tokens, since theirs are of a dropped key', renewed);
  note('could not be changed, and their tokens no longer work', refused);
  return answer;
}

/** A backup may be from before a rotation. This waits for no boot, since an admission webhook may need nodes first. */
export function restoredCopiesTasks({ record, cluster, lifecycle, state }: Run): Task[] {
  const isRestoring = lifecycle.kubernetes?.restoredAt || (cluster.restoreFrom && !record.readyAt);
  if (!isRestoring || !state.pki?.rotated) return [];
  return [{ key: 'keys/restored', label: "Renew the backup's copies of keys", poll: followKeys }];
}
