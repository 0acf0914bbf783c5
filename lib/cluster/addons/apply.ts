import type { Outcome } from '../../resources/resource';
import { runCommand } from '../machines/command';
import type { TaskContext } from '../workflow/task';
import { clusterAddons } from '.';

export function applyClusterAddons(context: TaskContext): Promise<Outcome> {
  const args = async () => ({ set: 'cluster', addons: await clusterAddons(context) });
  return runCommand(context, 'addons', args, 'the add-ons to be applied');
}
