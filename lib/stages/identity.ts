import type { Stage } from '../engine/task';
import { identityResources } from '../resources/identity';
import { memberRecordPermissions, memberRecordTasks } from './shared/member-records';
import { ensureStage } from './shared/resource-tasks';

const resources = ensureStage('Identity', identityResources);

/** The members' records are mended here, before any machine that would read them is launched. */
export const identity: Stage = {
  ...resources,
  tasks: (run) => [...resources.tasks(run), ...memberRecordTasks(run)],
  permissions: (stack) => [...resources.permissions(stack), ...memberRecordPermissions(stack)],
};
