import {
  CompleteLifecycleActionCommand,
  TerminateInstanceInAutoScalingGroupCommand,
} from '@aws-sdk/client-auto-scaling';
import { autoScaling } from '../../aws/auto-scaling';
import { unless } from '../../aws/errors';
import type { Permission } from '../../aws/permission';
import { isHeld, isLeaving } from '../../inspect/machines/instances';
import { few } from '../../phrases';
import type { Group } from '../../resources/compute/instances';
import { onOurGroups } from '../../resources/shared/permissions';
import type { Outcome } from '../../resources/shared/resource';
import { done, pending } from '../../resources/shared/resource';
import { DRAIN_HOOK } from '../../spec/values/terms';
import type { StackSettings } from '../../stack-settings';

// Ending machines, which their groups then replace.

/** Its group launches another. A ValidationError says that it is leaving already; the next listing shows which. */
export async function replaceInstance(InstanceId: string): Promise<void> {
  const call = new TerminateInstanceInAutoScalingGroupCommand({ InstanceId, ShouldDecrementDesiredCapacity: false });
  await unless(autoScaling().send(call), 'ValidationError', 'ScalingActivityInProgress');
}

/** Lets a terminating worker go without waiting for its drain hook to time out. */
export async function releaseInstance(group: Group, InstanceId: string): Promise<void> {
  const call = new CompleteLifecycleActionCommand({
    AutoScalingGroupName: group.id,
    LifecycleHookName: DRAIN_HOOK,
    LifecycleActionResult: 'CONTINUE',
    InstanceId,
  });
  await unless(autoScaling().send(call), 'ValidationError');
}

/** Done once a listing shows that none of them is in service or held by its hook. */
export async function replaceNow(groups: Group[], ids: string[]): Promise<Outcome> {
  const remaining: string[] = [];
  for (const group of groups) {
    for (const instance of group.instances.filter(({ id }) => ids.includes(id))) {
      if (isHeld(instance)) await releaseInstance(group, instance.id);
      else if (!isLeaving(instance)) await replaceInstance(instance.id);
      else if (instance.lifecycleState !== 'Terminating') continue;
      remaining.push(instance.id);
    }
  }
  return remaining.length > 0 ? pending(`${few(remaining)} to be terminated`) : done;
}

export function replacePermissions(stack: StackSettings): Permission[] {
  return [onOurGroups(stack, 'TerminateInstanceInAutoScalingGroup', 'CompleteLifecycleAction')];
}
