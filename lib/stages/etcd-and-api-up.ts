import type { Stage, TaskContext } from '../engine/task';
import { onlyTask } from '../engine/task';
import { machinePermissions, readStatuses } from '../inspect/machines/reports';
import { keys } from '../protocol/layout';
import type { ControlPlaneSettings } from '../protocol/machine-config';
import { canonicalJson } from '../resources/identity/documents';
import { onObjects } from '../resources/identity/permissions';
import type { Outcome } from '../resources/shared/resource';
import { membersBooted } from './shared/boots';
import { BOOT_LIMITS } from './shared/limits';

/**
 * Once an API server of this generation has been ready, says so in the cluster's record and in the members' settings.
 * A member with a blank volume then never founds the generation again, whatever else the bucket has lost.
 */
async function markStarted(context: TaskContext): Promise<void> {
  const { cluster, lifecycle, bucket } = context;
  const startedGeneration = cluster.generation;
  if (lifecycle.kubernetes?.startedGeneration === startedGeneration) return;
  if (!(await readStatuses(context)).some(({ apiReady }) => apiReady)) return;

  const stored = await bucket.read(keys.settings(cluster.id));
  if (stored) {
    const settings: ControlPlaneSettings = { ...JSON.parse(stored.body.toString()), startedGeneration };
    await bucket.write(keys.settings(cluster.id), canonicalJson(settings), { ifMatch: stored.etag });
  }
  await context.saveLifecycle('kubernetes', { startedGeneration });
}

async function firstMemberUp(context: TaskContext): Promise<Outcome> {
  const outcome = await membersBooted(context, 1);
  const { cluster, lifecycle } = context;
  if (outcome.status === 'done') {
    const version = lifecycle.kubernetes?.version ?? cluster.resolved.kubernetesVersion;
    await context.saveLifecycle('kubernetes', { version, generation: cluster.generation });
    await markStarted(context);
  }
  return outcome;
}

export const etcdAndApiUp: Stage = {
  ...BOOT_LIMITS,
  name: 'etcd and API up',
  tasks: () => onlyTask('etcd and API up', firstMemberUp),
  permissions: (stack) => [...machinePermissions(stack), onObjects(stack, 'GetObject PutObject', keys.settings('*'))],
};
