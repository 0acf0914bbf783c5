import type { Outcome } from '../../resources/shared/resource';
import type { TaskContext } from '../workflow/task';
import { clusterAddons } from '.';
import { applySet } from './applied';

export function applyClusterAddons(context: TaskContext): Promise<Outcome> {
  return applySet(context, 'cluster', () => clusterAddons(context), 'the add-ons to be applied');
}
