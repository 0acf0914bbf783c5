import type { Permission } from '../../aws/permission';
import type { Cause } from '../../failure';
import { diagnosisPermissions } from '../../inspect/diagnose/gather';
import type { StackSettings } from '../../stack-settings';
import { getCluster } from '../../store/table/clusters';
import { currentExecution, isDeleting } from '../../store/table/executions';
import { updateHeldCluster } from '../../store/table/lease';
import { addExecution } from '../../store/table/operations';
import type { ClusterRecord, OperationRecord } from '../../store/table/records';
import { kindOf } from '../kinds';
import { announcePhase } from './announce';
import { captureFailure } from './capture';
import { closedSteps, closeOperation, taskStatus } from './close';
import { nextExecution, startCurrentExecution, starts } from './executions';

function shouldRollBack(operation: OperationRecord, cluster: ClusterRecord): boolean {
  const { onFailure, deletionProtection } = cluster.spec.lifecycle;
  const neverReady = kindOf(operation).mayRollBack === true && !cluster.readyAt;
  // A resume that preflight refused has changed nothing, and says so.
  const refusedResume = !operation.committed && cluster.resolved !== undefined;
  return onFailure === 'delete' && neverReady && !refusedResume && !deletionProtection && !isDeleting(operation);
}

/**
 * Hands the operation, with its lease, to the Delete workflow. Its tasks so far stay, for the timeline. It keeps what
 * any delete keeps, because a cluster can hold data long before it is ready.
 */
async function rollBack(operation: OperationRecord, cluster: ClusterRecord, error: Cause): Promise<void> {
  if (!(await updateHeldCluster(operation, { phase: 'deleting', doomed: true }))) return;
  await announcePhase(cluster, cluster.phase, 'deleting');
  const earlier = (key: string): string => `before-rollback/${key}`;
  const tasks = Object.entries(operation.tasks).map(([key, task]) => [
    earlier(key),
    {
      ...task,
      after: task.after.map(earlier),
      error: undefined,
      memo: undefined,
      beforeRollback: taskStatus(task, 'failed'),
    },
  ]);
  const fields: Partial<OperationRecord> = {
    error,
    steps: closedSteps(operation, 'failed'),
    tasks: Object.fromEntries(tasks),
    notes: [...operation.notes, 'The create failed, and `onFailure: delete` rolls it back.'],
  };
  const rollback = await addExecution(operation, nextExecution(operation, 'delete'), fields);
  if (rollback) await startCurrentExecution(rollback);
}

/** Ends a running operation whose current execution has failed, or begins its rollback. */
export async function failOperation(operation: OperationRecord, error: Cause): Promise<void> {
  const cluster = await getCluster(operation.cluster);
  if (cluster && kindOf(operation).mayRollBack && !isDeleting(operation)) {
    await captureFailure(cluster, { ...operation, status: 'failed', error, steps: closedSteps(operation, 'failed') });
  }
  if (cluster && shouldRollBack(operation, cluster)) await rollBack(operation, cluster, error);
  else await closeOperation(operation, { status: 'failed', error }, currentExecution(operation).arn);
}

/** To capture a failure's evidence, and to begin a rollback. */
export function failPermissions(stack: StackSettings): Permission[] {
  return [...diagnosisPermissions(stack), starts(stack, 'delete')];
}
