// A start's Preflight. It refuses nothing: once a start has begun, an apply may mend whatever keeps the cluster down.
import type { TaskContext } from '../../engine/task';
import { done, type Outcome } from '../../resources/shared/resource';

export async function beginWaking(context: TaskContext): Promise<Outcome> {
  await context.commit();
  // What the cluster said of its volumes holds only while no member runs.
  await context.clearLifecycle('volumes');
  await context.saveLifecycle('kubernetes', { wokeAt: context.operation.startedAt });
  await context.saveLifecycle('sleep', { waking: true });
  return done;
}
