// A stop or a time-out bypasses every Catch, so an operation is also closed from outside its execution.

import type { Permission } from '../../aws/permission';
import { describeExecution, type ExecutionState, hasEnded, onExecutions } from '../../aws/sfn';
import type { Cause } from '../../failure';
import { shortened } from '../../phrases';
import type { StackSettings } from '../../stack-settings';
import { currentExecution } from '../../store/table/executions';
import { getOperation, saveExecutions } from '../../store/table/operations';
import type { ClusterRecord, OperationRecord } from '../../store/table/records';
import { closeOperation, closePermissions } from './close';
import { startCurrentExecution, starts, WORKFLOWS } from './executions';
import { failOperation, failPermissions } from './fail';

const RESUME = 'Run the command again: it resumes where it stopped.';

/** Takes note that one of an operation's executions has ended, and closes the operation if that was its last. */
export async function executionEnded(named: OperationRecord, arn: string, state: ExecutionState): Promise<void> {
  if (named.status === 'running' && currentExecution(named).arn === arn) {
    const detail = state.cause ? `: ${shortened(state.cause)}` : '.';
    if (state.status === 'ABORTED') {
      const error: Cause = {
        code: 'Stopped',
        message: `The execution was stopped outside Slipway${detail}`,
        hint: RESUME,
      };
      await closeOperation(named, { status: 'cancelled', error }, arn);
    } else if (state.status === 'TIMED_OUT') {
      await failOperation(named, { code: 'TimedOut', message: 'The execution ran out of time.', hint: RESUME });
    } else {
      const message = `The execution ended without recording its result${detail}`;
      await failOperation(named, { code: 'ExecutionFailed', message, hint: RESUME });
    }
  }
  const operation = await getOperation(named.cluster, named.id);
  if (!operation || operation.status === 'running') return;
  const executions = await Promise.all(
    operation.executions.map(async (execution) => {
      if (execution.status) return execution;
      const status = execution.arn === arn ? state.status : (await describeExecution(execution.arn))?.status;
      return status && hasEnded(status) ? { ...execution, status, endedAt: operation.endedAt } : execution;
    }),
  );
  await saveExecutions({ ...operation, executions });
}

/** Asks Step Functions about the operation that holds the lease. Gives that operation if it really is running. */
export async function reconcileLease(cluster: ClusterRecord): Promise<OperationRecord | undefined> {
  const operation = cluster.leaseHolder ? await getOperation(cluster.name, cluster.leaseHolder) : undefined;
  if (operation?.status !== 'running') return undefined;
  const { arn } = currentExecution(operation);
  const state = await describeExecution(arn);
  // Whoever recorded it may have died before starting it.
  if (!state) await startCurrentExecution(operation);
  if (!state || !hasEnded(state.status)) return operation;
  await executionEnded(operation, arn, state);
  const after = await getOperation(cluster.name, operation.id);
  return after?.status === 'running' ? after : undefined;
}

export function reconcilePermissions(stack: StackSettings): Permission[] {
  return [
    ...closePermissions(stack),
    ...failPermissions(stack),
    starts(stack, ...WORKFLOWS),
    onExecutions(stack, 'DescribeExecution', ...WORKFLOWS),
  ];
}
