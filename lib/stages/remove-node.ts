import type { Outcome } from '../resources/shared/resource';
import { followCommand } from './shared/command';
import { commandPermissions } from './shared/delivery';
import type { Retirement, RetireStage } from './shared/retirement';

function remove(retirement: Retirement): Promise<Outcome> {
  const { instanceId, occasion } = retirement;
  return followCommand(retirement, retirement.memo, {
    idPrefix: `${instanceId}-${occasion}-remove`,
    verb: 'remove-nodes',
    args: () => ({ instanceIds: [instanceId] }),
    purpose: 'its node to be removed',
  });
}

export const removeNode: RetireStage = { name: 'Remove node', poll: remove, permissions: commandPermissions };
