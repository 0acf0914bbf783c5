// The workers go first, while the API still serves, so that the cluster goes to sleep with no trace of them.
import type { Stage, TaskContext } from '../../engine/task';
import { goneInstances, groupsOf } from '../../inspect/machines/instances';
import { strandedNodes } from '../../inspect/validation/machines';
import { done, type Memo, type Outcome } from '../../resources/shared/resource';
import { seconds } from '../../spec/values/durations';
import { type Answer, runCommandPermissions } from '../shared/command';
import { attempt } from '../shared/if-possible';
import { oneAfterAnother } from '../shared/phases';
import { endMachines, groupsFor, stopGroupsPermissions, takeToZero } from './groups';

/** A disruption budget cannot be kept when every node goes, so its pods would use up any longer time. */
const DRAIN_SECONDS = 120;

/** The machines end whatever the members answer, and a start removes the nodes that are left. */
function noted(context: TaskContext, what: string, answer: Answer<unknown>): Outcome {
  if (answer.status === 'failed') context.note(`${what}: ${answer.cause.message}`);
  return answer.status === 'pending' ? answer : done;
}

/** The groups' hooks hold the machines meanwhile. */
async function drainAll(context: TaskContext): Promise<Outcome> {
  const instanceIds = (await groupsFor(context, 'workers')).flatMap(({ instances }) => instances.map(({ id }) => id));
  if (instanceIds.length === 0) return done;
  const timeoutSeconds = Math.min(DRAIN_SECONDS, seconds(context.cluster.spec.timeouts.drain));
  const args = { instanceIds, timeoutSeconds, force: true, goesAnyway: true };
  return noted(context, 'The workers were not drained', await attempt(context, 'drain', 'the pods to end', args));
}

async function removeNodes(context: TaskContext<Memo & { instanceIds?: string[] }>): Promise<Outcome> {
  const { memo } = context;
  const what = "The workers' nodes stay until the start";
  if (!memo.instanceIds) {
    const status = await attempt(context, 'status', "a member's status");
    if (status.status !== 'done') return noted(context, what, status);
    const stranded = strandedNodes(await groupsOf(context), status.result.nodes ?? []);
    memo.instanceIds = await goneInstances(stranded.map(({ instanceId }) => instanceId));
  }
  const { instanceIds } = memo;
  if (instanceIds.length === 0) return done;
  const args = { instanceIds, withPods: true };
  return noted(context, what, await attempt(context, 'remove-nodes', "the workers' nodes to be removed", args));
}

export const stopWorkers: Stage = {
  name: 'End workers',
  tasks: () =>
    oneAfterAnother([
      { key: 'workers-to-zero', label: 'Take the groups to zero', poll: (context) => takeToZero(context, 'workers') },
      { key: 'drain-workers', label: 'Drain the workers', poll: drainAll },
      { key: 'end-workers', label: 'End the workers', poll: (context) => endMachines(context, 'workers') },
      { key: 'remove-nodes', label: 'Remove their nodes', poll: removeNodes },
    ]),
  permissions: (stack) => [...stopGroupsPermissions(stack), ...runCommandPermissions(stack)],
};
