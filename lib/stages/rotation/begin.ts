// What Preflight stores for a rotation. The stages up to "Restart control plane" then take the members to that step.
import type { Run } from '../../engine/task';
import { openRotation } from '../../inspect/record/rotation';
import { hasReached, restartsPods } from '../../protocol/rotation';
import type { Blueprint } from '../../resources/shared/resource';
import { rotationOf, saveRotation } from './steps';

/** The cluster as the rotation will leave it, so that its workers' replacements are checked before any key is made. */
export function afterRotation(run: Run): Blueprint {
  const { keys = [] } = run.operation.options;
  const workersRotation = (openRotation(run) ?? run.operation).id;
  return restartsPods(keys) ? { ...run.cluster, workersRotation } : run.cluster;
}

export async function beginRotation(run: Run): Promise<void> {
  const { id, options } = run.operation;
  const open = openRotation(run);
  if (!options.keys) {
    if (!hasReached(rotationOf(run), 'serve')) await saveRotation(run, { step: 'serve' });
  } else if (!open) {
    const unset = { signed: undefined, movedAt: undefined, completedAt: undefined };
    await run.saveLifecycle('rotation', { id, keys: options.keys, step: 'trust', ...unset });
  } else if (open.id !== id) {
    run.note(`This goes on with the rotation that operation ${open.id} began, and makes no further keys.`);
  }
}
