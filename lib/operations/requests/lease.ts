// Making room for a request on a cluster that may be busy.

import type { Permission } from '../../aws/permission';
import { onExecutions } from '../../aws/sfn';
import { type Cause, Refusal } from '../../failure';
import { requireCluster } from '../../inspect/record/refusal';
import { GAVE_WAY } from '../../inspect/repair/history';
import { log } from '../../log';
import type { StackSettings } from '../../stack-settings';
import { currentExecution } from '../../store/table/executions';
import type { ClusterRecord, OperationKind, OperationRecord } from '../../store/table/records';
import { onTable } from '../../store/table/table';
import { KINDS, kindOf } from '../kinds';
import { givesWay } from '../kinds/kind';
import { closeOperation } from '../lifecycle/close';
import { stopExecution, WORKFLOWS } from '../lifecycle/executions';
import { reconcileLease, reconcilePermissions } from '../lifecycle/reconcile';
import type { Requester } from '../lifecycle/start';
import { undoRestore } from './undo-restore';

export const exists = (last?: ClusterRecord): last is ClusterRecord => last !== undefined && last.phase !== 'deleted';

export async function cancel(operation: OperationRecord, message: string): Promise<OperationRecord> {
  const hint = kindOf(operation).work.repairsMachine
    ? `\`slipway validate ${operation.cluster}\` says what is left, and when auto repair starts again.`
    : 'Run the command again to resume, or delete the cluster.';
  const error: Cause = { code: 'Cancelled', message, hint };
  const closed = await closeOperation(operation, { status: 'cancelled', error });
  // Without its lease the execution can do nothing more, so a stop that fails costs only one more invocation.
  if (closed.status === 'cancelled') {
    await stopExecution(currentExecution(closed).arn, message).catch((cause) => log.warn('Not stopped', { cause }));
  }
  return closed;
}

/** Frees a lease whose operation has died, or gives way to a user's request. Refuses otherwise. */
export async function clearLease(cluster: ClusterRecord, kind: OperationKind): Promise<'again'> {
  const running = await reconcileLease(cluster);
  if (running && givesWay(kindOf(running)) && !givesWay(KINDS[kind])) {
    await cancel(running, `The ${running.kind} ${GAVE_WAY} a ${kind}.`);
  } else if (running) {
    const message = `${cluster.name} is busy with operation ${running.id} (${running.kind}).`;
    throw new Refusal(409, 'OperationRunning', message, `Wait for it, or run \`slipway cancel ${cluster.name}\`.`);
  }
  return 'again';
}

export function refuseIfDoomed({ name, doomed }: ClusterRecord): void {
  if (!doomed) return;
  const message = `${name} is partly deleted, and cannot be used again.`;
  throw new Refusal(409, 'PartlyDeleted', message, `Finish with \`slipway delete ${name} --yes\`.`);
}

export async function cancelOperation(name: string, { caller }: Requester): Promise<OperationRecord> {
  const running = await reconcileLease(await requireCluster(name));
  if (running) {
    const closed = await cancel(running, `It was cancelled by ${caller.arn}.`);
    // If this fails, the event of the execution's end does it, or the next sweep.
    if (kindOf(closed).afterCancel === 'undone')
      await undoRestore(name, caller).catch((cause) => log.warn('Not undone', { cause }));
    return closed;
  }
  throw new Refusal(
    409,
    'NothingRunning',
    `No operation is running on ${name}.`,
    `See \`slipway operations ${name}\`.`,
  );
}

/** For any request, which may have to close or cancel the operation before it. */
export function requestPermissions(stack: StackSettings): Permission[] {
  return [
    ...reconcilePermissions(stack),
    onTable(stack, 'PutItem', 'Query', 'BatchGetItem'),
    onExecutions(stack, 'StopExecution', ...WORKFLOWS),
  ];
}
