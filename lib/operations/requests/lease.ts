// Making room for a request on a cluster that may be busy.
import { Refusal } from '../../failure';
import { requireCluster } from '../../inspect/record/refusal';
import { log } from '../../log';
import type { ClusterRecord, OperationKind, OperationRecord } from '../../store/table/records';
import { closeOperation } from '../lifecycle/close';
import { currentExecution, stopExecution } from '../lifecycle/executions';
import { reconcileLease } from '../lifecycle/reconcile';
import type { Requester } from '../lifecycle/start';
import { undoRestore } from './undo-restore';

export const exists = (last?: ClusterRecord): last is ClusterRecord => last !== undefined && last.phase !== 'deleted';

export async function cancel(operation: OperationRecord, message: string): Promise<OperationRecord> {
  const error = { code: 'Cancelled', message, hint: 'Run the command again to resume, or delete the cluster.' };
  const closed = await closeOperation(operation, { status: 'cancelled', error });
  // Without its lease the execution can do nothing more, so a stop that fails costs only one more step.
  if (closed.status === 'cancelled') {
    await stopExecution(currentExecution(closed).arn, message).catch((cause) => log.warn('Not stopped', { cause }));
  }
  return closed;
}

/** Frees a lease whose operation has died, or is only a repair that a user's request outranks. Refuses otherwise. */
export async function clearLease(cluster: ClusterRecord, kind: OperationKind): Promise<'again'> {
  const running = await reconcileLease(cluster);
  if (running?.kind === 'repair' && kind !== 'repair') await cancel(running, `The repair gave way to a ${kind}.`);
  else if (running) {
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
    if (closed.kind === 'restore') await undoRestore(name, caller).catch((cause) => log.warn('Not undone', { cause }));
    return closed;
  }
  throw new Refusal(
    409,
    'NothingRunning',
    `No operation is running on ${name}.`,
    `See \`slipway operations ${name}\`.`,
  );
}
