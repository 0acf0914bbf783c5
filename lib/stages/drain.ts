import { findInstance } from '../inspect/machines/instances';
import { log } from '../log';
import { anywhere } from '../resources/shared/permissions';
import type { Outcome } from '../resources/shared/resource';
import { done } from '../resources/shared/resource';
import { seconds } from '../spec/values/durations';
import { followCommand } from './shared/command';
import { commandPermissions } from './shared/delivery';
import type { Retirement, RetireStage } from './shared/retirement';

/** A Spot instance has two minutes from its warning, and a lifecycle hook at most two hours. */
const MAX_DRAIN_SECONDS = { spot: 100, other: 7_000 };

/** An empty answer from EC2 must not cost an instance its drain, so its group is asked too. */
async function mayRunPods({ instanceId, groups }: Retirement): Promise<boolean> {
  const instance = await findInstance(instanceId);
  if (instance) return instance.State?.Name === 'running';
  return (await groups()).some(({ instances }) => instances.some(({ id }) => id === instanceId));
}

/** The instance goes whatever becomes of its drain, so a failed one is only logged. */
async function drainIfRunning(retirement: Retirement): Promise<Outcome> {
  const { instanceId, occasion } = retirement;
  const limit = MAX_DRAIN_SECONDS[occasion === 'spot' ? 'spot' : 'other'];
  const timeoutSeconds = Math.min(seconds(retirement.cluster.spec.timeouts.drain), limit);
  if (retirement.clock > timeoutSeconds + 60 || !(await mayRunPods(retirement))) return done;
  // A command that is sent again, after a member was lost, gets only the time that is left.
  const secondsLeft = Math.max(0, timeoutSeconds - retirement.clock);
  const answer = await followCommand(retirement, retirement.memo, {
    idPrefix: `${instanceId}-${occasion}-drain`,
    verb: 'drain',
    args: () => ({ instanceIds: [instanceId], timeoutSeconds: secondsLeft, force: false, goesAnyway: true }),
    purpose: 'its pods to leave',
  });
  if (answer.status === 'failed') log.warn(answer.cause.message);
  if (answer.status === 'done') for (const note of answer.result.notes ?? []) log.warn(note);
  return answer.status === 'pending' ? answer : done;
}

export const drainStage: RetireStage = {
  name: 'Drain',
  poll: drainIfRunning,
  permissions: (stack) => [...commandPermissions(stack), anywhere('ec2:DescribeInstances')],
  hasOwnDeadline: true,
};
