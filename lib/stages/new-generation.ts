import type { Stage, TaskContext } from '../engine/task';
import { onlyTask } from '../engine/task';
import { checkLaunchable, launchablePermissions } from '../inspect/preflight/launchable';
import type { Outcome } from '../resources/shared/resource';
import { done, failed } from '../resources/shared/resource';
import { memberGroups } from '../spec/groups';

async function checkNewMembers(context: TaskContext): Promise<Outcome> {
  const problems = await checkLaunchable(context, memberGroups(context.cluster.spec));
  if (problems.length === 0) return done;
  const list = problems.map(({ path, message }) => `${path}: ${message}`).join('\n');
  return failed('PreflightFailed', list, 'Nothing was touched. Mend these, then run the command again.');
}

/** Shows that the new generation's members can be launched, before the old ones are stopped. */
export const newGeneration: Stage = {
  name: 'New generation',
  tasks: () => onlyTask('New generation', checkNewMembers),
  permissions: launchablePermissions,
};
