// After a restore, a worker's agent starts its kubelet again, which registers a node that the backup does not have.
import { setTimeout as delay } from 'node:timers/promises';
import type { Self } from './world';

/** Modelled: from the restored etcd's start until the kubelet has registered. */
const REJOIN_SECONDS = 15;
/** Of the wall clock. */
const LOOK_MS = 500;

/** Runs until the machine stops. The fault `never-joins` keeps the worker out. */
export async function rejoinAfterRestores(self: Self): Promise<never> {
  const { world, config, instance, power } = self;
  let joined = world.clusters.get(config.cluster.id);
  for (;;) {
    await delay(LOOK_MS, undefined, { signal: power, ref: false });
    const newest = world.clusters.get(config.cluster.id);
    if (newest === joined || !newest?.hasQuorum()) continue;
    await world.context.clock.sleep(REJOIN_SECONDS);
    power.throwIfAborted();
    if (world.faults.on('never-joins', { group: config.group, instanceId: instance.id }).length > 0) continue;
    if (!(instance.id in newest.contents.nodes)) newest.register(instance.id, config);
    joined = newest;
  }
}
