import type { TaskContext } from '../engine/task';
import { readStatuses } from '../inspect/machines/reports';
import { keys } from '../protocol/layout';
import type { ControlPlaneSettings } from '../protocol/machine-config';
import { canonicalJson } from '../resources/identity/documents';

/**
 * Once an API server of this generation has been ready, says so in the cluster's record and in the members' settings.
 * A member with a blank volume then never founds the generation again, whatever else the bucket has lost.
 */
export async function markStarted(context: TaskContext): Promise<void> {
  const { cluster, state, bucket } = context;
  const startedGeneration = cluster.generation;
  if (state.kubernetes?.startedGeneration === startedGeneration) return;
  if (!(await readStatuses(context)).some(({ apiReady }) => apiReady)) return;

  const stored = await bucket.read(keys.settings(cluster.id));
  if (stored) {
    const settings: ControlPlaneSettings = { ...JSON.parse(stored.body.toString()), startedGeneration };
    await bucket.write(keys.settings(cluster.id), canonicalJson(settings), { ifMatch: stored.etag });
  }
  await context.save('kubernetes', { startedGeneration });
}
