import { goneInstances, isHeld } from '../inspect/machines/instances';
import { instancePermissions } from '../resources/compute/instances';
import { anywhere, onOurGroups } from '../resources/shared/permissions';
import type { Outcome } from '../resources/shared/resource';
import { done, pending } from '../resources/shared/resource';
import { releaseInstance } from './shared/replace';
import type { Retirement, RetireStage } from './shared/retirement';

async function release(retirement: Retirement): Promise<Outcome> {
  const { instanceId } = retirement;
  const holding = (await retirement.groups()).find(({ instances }) =>
    instances.some((each) => each.id === instanceId && isHeld(each)),
  );
  if (holding) await releaseInstance(holding, instanceId);
  return !holding && (await goneInstances([instanceId])).length > 0 ? done : pending('the instance to be terminated');
}

export const releaseInstanceStage: RetireStage = {
  name: 'Release instance',
  poll: release,
  permissions: (stack) => [
    ...instancePermissions,
    anywhere('ec2:DescribeInstances'),
    onOurGroups(stack, 'CompleteLifecycleAction'),
  ],
};
