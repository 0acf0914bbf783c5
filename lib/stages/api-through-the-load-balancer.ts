import type { Stage, TaskContext } from '../engine/task';
import { onlyTask } from '../engine/task';
import { withoutExcused } from '../inspect/machines/excused';
import { targetFailures } from '../inspect/validation';
import { few } from '../phrases';
import { instancePermissions } from '../resources/compute/instances';
import { targetHealthPermission } from '../resources/load-balancer/target-health';
import type { Outcome } from '../resources/shared/resource';
import { done, pending } from '../resources/shared/resource';
import { BOOT_LIMITS } from './shared/limits';

const NAME = 'API through the load balancer';

/** By the load balancer's own health checks: it also passes traffic on when no target is healthy. */
async function targetsHealthy(context: TaskContext): Promise<Outcome> {
  const failures = await withoutExcused(context, await targetFailures(context));
  return failures.length > 0 ? pending(`healthy targets: ${few(failures.map(({ message }) => message))}`) : done;
}

export const apiThroughTheLoadBalancer: Stage = {
  ...BOOT_LIMITS,
  name: NAME,
  tasks: () => onlyTask(NAME, targetsHealthy),
  permissions: () => [targetHealthPermission, ...instancePermissions],
};
