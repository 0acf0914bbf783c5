import type { Task, TaskContext } from '../../engine/task';
import { inTime } from '../../in-time';
import { monthlyCost } from '../../inspect/plan/cost';
import { done, type Outcome } from '../../resources/shared/resource';

/** An estimate must not hold up a cluster. */
const PATIENCE_MS = 4_000;

async function storeCost({ cluster, update }: TaskContext): Promise<Outcome> {
  const estimate = (await inTime(monthlyCost(cluster.spec, cluster.resolved, cluster.stack.region), PATIENCE_MS))
    ?.value;
  const cost = estimate && {
    monthlyUsd: estimate.monthlyCostUsd,
    complete: estimate.items.every(({ monthlyUsd }) => monthlyUsd !== null),
    notes: estimate.notes,
  };
  await update({ cost });
  return done;
}

/** Stores the estimate with the cluster, so that a list of clusters asks for no price. */
export const costTask: Task = { key: 'cost', label: 'Estimate the cost', poll: storeCost };
