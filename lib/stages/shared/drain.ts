import { few } from '../../engine/causes';
import type { TaskContext } from '../../engine/task';
import { groupsOf } from '../../inspect/machines/instances';
import { machinesToGo, noteBegun } from '../../inspect/machines/selection';
import { replaceNow } from '../../inspect/machines/stuck';
import { ROLL, storedList } from '../../inspect/record/marks';
import { done, type Outcome } from '../../resources/shared/resource';
import { seconds } from '../../spec/values/durations';
import { noteEnded } from './boots';
import { runCommand } from './command';

export async function drain(context: TaskContext, instanceIds: string[]): Promise<Outcome> {
  await noteBegun(context, instanceIds);
  const timeoutSeconds = seconds(context.cluster.spec.timeouts.drain);
  const args = { instanceIds, timeoutSeconds, force: context.operation.options.force ?? false };
  return runCommand(context, 'drain', () => args, `the pods of ${few(instanceIds)} to leave`, instanceIds);
}

/** Records that they are drained, so that their termination starts no drain of its own. */
export function noteDrained(context: TaskContext, instanceIds: string[]): Promise<void> {
  return context.save(ROLL, { drained: [...new Set([...storedList(context, ROLL, 'drained'), ...instanceIds])] });
}

export async function terminateDrained(context: TaskContext, instanceIds: string[]): Promise<Outcome> {
  await noteDrained(context, instanceIds);
  noteEnded(context);
  return replaceNow(await groupsOf(context), instanceIds);
}

/** The groups that have left the spec are drained here, but for the machines in `except`, and pruned afterwards. */
export async function drainRemovedGroups(context: TaskContext, except: string[] = []): Promise<Outcome> {
  const { memo } = context;
  const drained = (memo.drained ?? []) as string[];
  const ids =
    (memo.batch as string[] | undefined) ??
    (await machinesToGo(context))
      .filter(({ id, action }) => action === 'remove' && !drained.includes(id) && !except.includes(id))
      .map(({ id }) => id);
  if (ids.length === 0) return done;
  memo.batch = ids;
  const outcome = await drain(context, ids);
  if (outcome.status !== 'done') return outcome;
  await noteDrained(context, ids);
  // The evicted pods may have made the cluster autoscaler grow that very group.
  Object.assign(memo, { batch: undefined, drained: [...drained, ...ids] });
  context.progressed();
  return drainRemovedGroups(context, except);
}
