import type { Outcome } from '../../resources/resource';
import { seconds } from '../../spec/durations';
import { replaceNow } from '../bootstrap/stuck';
import { runCommand } from '../machines/command';
import { groupsOf } from '../machines/instances';
import { few } from '../workflow/causes';
import type { TaskContext } from '../workflow/task';
import { ROLL, storedList } from './marks';
import { noteBegun } from './selection';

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
  return replaceNow(await groupsOf(context), instanceIds);
}
