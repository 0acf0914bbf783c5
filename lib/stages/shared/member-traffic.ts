import type { TaskContext } from '../../engine/task';
import { targetHealth } from '../../resources/load-balancer/target-health';
import { done, type Outcome, pending } from '../../resources/shared/resource';
import type { MachineGroup } from '../../spec/groups';

/** A load balancer goes on sending connections for a while after a target is taken out. */
export async function trafficGone(context: TaskContext, { name }: MachineGroup): Promise<Outcome> {
  const inUse = (await targetHealth(context)).some(
    ({ member, state }) => member === name && (state === 'healthy' || state.endsWith('draining')),
  );
  return inUse ? pending(`the load balancer to stop sending to ${name}`) : done;
}
