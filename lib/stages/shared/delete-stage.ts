import type { Permission } from '../../aws/permission';
import type { Run, Stage, TaskContext } from '../../engine/task';
import { allResources } from '../../resources';
import { ofResources } from '../../resources/shared/permissions';
import type { Outcome, Resource } from '../../resources/shared/resource';
import type { StackSettings } from '../../stack-settings';
import { earlierAuditLogs } from './kept-audit-logs';
import { earlierBackups } from './kept-backups';
import { recordingEnds } from './kept-volumes';
import { removalTasks } from './resource-tasks';
import { removeLookingBack } from './stragglers';

// What the stages of a delete share. Within a stage, each kind of resource goes as soon as those that hold it have gone.

export const DELETE_HINT =
  'Remove or detach what holds it, then run `slipway delete` again: it goes on where it stopped.';

/** All that there can be of a cluster that has not passed preflight, or that has been deleted before. */
const WITHOUT_MACHINES = ['cluster-objects', 'backup-store', 'kubernetes-volume'];

/** What deletes have left of a name. */
export const ofEarlierClusters: Resource[] = [earlierBackups, earlierAuditLogs];

/** Those of the resources that this delete is about. */
export function resourcesOf({ record, purge }: Run, resources: Resource[]): Resource[] {
  return resources.filter((resource) =>
    ofEarlierClusters.includes(resource)
      ? purge && record.deletedAt !== undefined
      : record.resolved || WITHOUT_MACHINES.includes(resource.kind),
  );
}

/** A removal that drags on removes whatever else of the cluster's is left, so each stage may remove every kind. */
export function deletePermissions(stack: StackSettings): Permission[] {
  return ofResources(stack, allResources, 'observe', 'remove');
}

export function deleteStage(name: string, resources: Resource[]): Stage {
  const remove = (context: TaskContext, resource: Resource): Promise<Outcome> =>
    removeLookingBack(context, recordingEnds(context, resource));
  return {
    name,
    tasks: (run) => removalTasks(resourcesOf(run, resources), resourcesOf(run, allResources), remove),
    permissions: deletePermissions,
    timeoutHint: DELETE_HINT,
  };
}
