import type { TaskContext } from '../../engine/task';
import { withLateSick } from '../../inspect/machines/excused';
import type { MemberStatus } from '../../protocol/reports';

/** Stores the machines that a repair of drift excuses beyond those that its Preflight did. */
export async function excuseLateSick(context: TaskContext, status: MemberStatus): Promise<void> {
  const machines = await withLateSick(context, status);
  if (machines) await context.saveLifecycle('excused', { by: context.operation.id, machines });
}
