import type { TaskContext } from '../../engine/task';
import { groupsOf } from '../../inspect/machines/instances';
import { machinesToGo } from '../../inspect/machines/selection';
import { few } from '../../phrases';
import { agentCan, newerAgentHint } from '../../protocol/agent-features';
import type { DrainArgs } from '../../protocol/commands';
import type { Memo } from '../../resources/shared/resource';
import { done, type Outcome } from '../../resources/shared/resource';
import { seconds } from '../../spec/values/durations';
import { noteEnded } from './boots';
import { runCommand } from './command';
import { replaceNow } from './replace';

/** Stored before the machines are touched. Those that have gone meanwhile are dropped. */
export async function noteBegun(context: TaskContext, instanceIds: string[]): Promise<void> {
  const listed = new Set((await groupsOf(context)).flatMap(({ instances }) => instances.map(({ id }) => id)));
  const earlier = (context.lifecycle.begun?.ids ?? []).filter((id) => listed.has(id));
  await context.saveLifecycle('begun', { ids: [...new Set([...earlier, ...instanceIds])] });
}

/** An operation that does not replace what is due has no reason to keep pods off it. */
async function dueIds(context: TaskContext): Promise<string[]> {
  return context.work.replacesDueMachines ? (await machinesToGo(context)).map(({ id }) => id) : [];
}

/** `limits` stand in for the spec's `timeouts.drain` and the operation's `--force`. */
export async function drain(
  context: TaskContext,
  instanceIds: string[],
  limits: Partial<Pick<DrainArgs, 'timeoutSeconds' | 'force'>> = {},
): Promise<Outcome> {
  const { cluster, operation } = context;
  await noteBegun(context, instanceIds);
  if (!agentCan(cluster, 'drain-waits')) {
    const lack = "This cluster's agent waits for neither load balancers nor volumes in a drain";
    context.note(`${lack}: ${newerAgentHint(cluster.name)}.`);
  }
  const args = async (): Promise<DrainArgs> => ({
    instanceIds,
    timeoutSeconds: limits.timeoutSeconds ?? seconds(cluster.spec.timeouts.drain),
    force: limits.force ?? operation.options.force ?? false,
    lease: operation.lease,
    dueIds: await dueIds(context),
  });
  const purpose = `the pods of ${few(instanceIds)} to leave, and any load balancers and volumes to let go`;
  const answer = await runCommand(context, 'drain', args, purpose, instanceIds);
  if (answer.status === 'done') for (const note of answer.result.notes ?? []) context.note(note);
  return answer;
}

/** Records that they are drained, so that their termination starts no drain of its own. */
export function noteDrained(context: TaskContext, instanceIds: string[]): Promise<void> {
  return context.saveLifecycle('roll', {
    drained: [...new Set([...(context.lifecycle.roll?.drained ?? []), ...instanceIds])],
  });
}

export async function terminateDrained(context: TaskContext, instanceIds: string[]): Promise<Outcome> {
  await noteDrained(context, instanceIds);
  noteEnded(context);
  return replaceNow(await groupsOf(context), instanceIds);
}

interface RemovalMemo extends Memo {
  batch?: string[];
  drained?: string[];
}

/** The groups that have left the spec are drained here, but for the machines in `except`, and pruned afterwards. */
export async function drainRemovedGroups(context: TaskContext<RemovalMemo>, except: string[] = []): Promise<Outcome> {
  const { memo } = context;
  const drained = memo.drained ?? [];
  const ids =
    memo.batch ??
    (await machinesToGo(context))
      .filter(({ id, action }) => action === 'remove' && !drained.includes(id) && !except.includes(id))
      .map(({ id }) => id);
  if (ids.length === 0) return done;
  memo.batch = ids;
  context.report(`${few(ids)}, of removed groups: draining`);
  const outcome = await drain(context, ids);
  if (outcome.status !== 'done') return outcome;
  await noteDrained(context, ids);
  // The evicted pods may have made the cluster autoscaler grow that very group.
  Object.assign(memo, { batch: undefined, drained: [...drained, ...ids] });
  context.progressed();
  return drainRemovedGroups(context, except);
}
