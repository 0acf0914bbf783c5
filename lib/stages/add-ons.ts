import { clusterAddons } from '../addons';
import type { TaskContext } from '../engine/task';
import { applySet } from '../inspect/record/addons';
import type { Outcome } from '../resources/shared/resource';

export function applyClusterAddons(context: TaskContext): Promise<Outcome> {
  return applySet(context, 'cluster', () => clusterAddons(context), 'the add-ons to be applied');
}
