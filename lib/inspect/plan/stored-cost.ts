// The estimate that is stored with a cluster, so that a list of clusters asks for no price.
import { inTime } from '../../in-time';
import type { Blueprint } from '../../resources/shared/resource';
import type { ClusterRecord } from '../../store/table/records';
import { monthlyCost } from './cost';

/** An estimate must not hold up a cluster. */
const PATIENCE_MS = 4_000;

export async function estimateCost({ spec, resolved, stack }: Blueprint): Promise<ClusterRecord['cost']> {
  const estimate = (await inTime(monthlyCost(spec, resolved, stack.region), PATIENCE_MS))?.value;
  return (
    estimate && {
      monthlyUsd: estimate.monthlyCostUsd,
      asleepUsd: estimate.asleepUsd,
      complete: estimate.items.every(({ monthlyUsd }) => monthlyUsd !== null),
      notes: estimate.notes,
    }
  );
}
