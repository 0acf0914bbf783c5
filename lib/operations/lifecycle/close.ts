import { setTimeout as delay } from 'node:timers/promises';
import type { Permission } from '../../aws/permission';
import type { Cause } from '../../failure';
import { keys } from '../../protocol/layout';
import { onObjects } from '../../resources/identity/permissions';
import type { StackSettings } from '../../stack-settings';
import { copyRecord, removeRecordCopy } from '../../store/bucket/record-copy';
import { getLastCluster } from '../../store/table/clusters';
import { beganAsDelete, currentExecution, isDeleting } from '../../store/table/executions';
import { releaseLease } from '../../store/table/lease';
import { getOperation } from '../../store/table/operations';
import type {
  ClusterRecord,
  OperationRecord,
  OperationStatus,
  Phase,
  StepRecord,
  TaskRecord,
} from '../../store/table/records';
import { mergedStages } from '../../store/table/stages';
import { onTable } from '../../store/table/table';
import { kindOf } from '../kinds';
import { aftermathOf, type Ending } from './aftermath';
import { announcePermission, announcePhase, count } from './announce';
import { callOffCommands } from './call-off';
import { remainsOf } from './remains';

const ATTEMPTS = 6;

function phaseAfter(operation: OperationRecord, { phase, validation }: ClusterRecord, { status }: Ending): Phase {
  if (isDeleting(operation)) return status === 'succeeded' ? 'deleted' : 'failed';
  if (!operation.committed) {
    if (kindOf(operation).phases.during) return operation.phaseBefore ?? 'failed';
    // A cluster that kept its own phase may have been validated meanwhile, as a defrag does with what it has mended.
    const isFresh = validation !== undefined && validation.checkedAt >= operation.startedAt;
    if (!isFresh || (phase !== 'ready' && phase !== 'degraded')) return phase;
    return validation.valid ? 'ready' : 'degraded';
  }
  if (operation.phaseBefore === 'failed' && kindOf(operation).phases.keepsFailed) return 'failed';
  const { finished } = kindOf(operation).phases;
  if (status === 'succeeded' && finished) return finished;
  // A validation from before the operation says nothing of what that has done.
  if (status === 'succeeded')
    return validation?.valid && validation.checkedAt >= operation.startedAt ? 'ready' : 'degraded';
  return kindOf(operation).phases.unfinished;
}

/** The steps that were cut short share the operation's end, but only one with a failed task is called failed. */
export function closedSteps({ steps, tasks }: OperationRecord, status: Ending['status']): StepRecord[] {
  const endedAt = new Date().toISOString();
  const failing = new Set(Object.values(tasks).flatMap(({ stage, error }) => (error ? [stage] : [])));
  const statusOf = (name: string): StepRecord['status'] =>
    status === 'failed' && !failing.has(name) ? 'cancelled' : status;
  return steps.map((step) => (step.endedAt ? step : { ...step, status: statusOf(step.name), endedAt }));
}

/** A task that its operation's end cut short is called cancelled. */
export function taskStatus(
  { beforeRollback, error, endedAt }: TaskRecord,
  operation: OperationStatus,
): OperationStatus {
  if (beforeRollback) return beforeRollback;
  if (endedAt !== undefined) return error ? 'failed' : 'succeeded';
  return operation === 'running' ? 'running' : 'cancelled';
}

/** A rollback ends its create as failed, for the create's own cause, however well the rollback went. */
function afterRollback(cause: Cause, ending: Ending): Ending {
  if (ending.status === 'succeeded') return { status: 'failed', error: cause };
  const message = `${cause.message}\nThe rollback did not finish: ${ending.error.message}`;
  return { status: ending.status, error: { ...cause, message, hint: ending.error.hint } };
}

/**
 * Ends an operation and frees the cluster's lease. It does nothing to one that has ended already, or, given
 * `execution`, to one that has moved on to a later execution. Gives the operation as it then stands.
 */
export async function closeOperation(
  named: OperationRecord,
  ending: Ending,
  execution?: string,
): Promise<OperationRecord> {
  for (let attempt = 0; attempt < ATTEMPTS; attempt++) {
    const [operation, cluster] = await Promise.all([
      getOperation(named.cluster, named.id),
      getLastCluster(named.cluster),
    ]);
    // An earlier try may have died before the copy, and one that says "never ready" would allow a rollback.
    const isRepeat = operation?.status === ending.status && cluster?.leaseNumber === operation.lease;
    if (isRepeat && cluster.phase !== 'deleted') await copyRecord(cluster);
    if (operation?.status !== 'running' || !cluster) return operation ?? named;
    if (execution && currentExecution(operation).arn !== execution) return operation;

    const endedAt = new Date().toISOString();
    const phase = phaseAfter(operation, cluster, ending);
    const rolledBack = !beganAsDelete(operation) && isDeleting(operation) && operation.error;
    const result = rolledBack ? afterRollback(rolledBack, ending) : ending;
    const closed = {
      ...mergedStages(operation),
      ...result,
      endedAt,
      steps: closedSteps(operation, ending.status),
      spec: undefined,
    };
    const fields: Partial<ClusterRecord> = { phase, ...aftermathOf(operation, cluster, result, phase, endedAt) };
    if (phase === 'ready' || phase === 'degraded') fields.readyAt = cluster.readyAt ?? endedAt;
    if (phase === 'deleted') {
      Object.assign(fields, remainsOf(cluster, operation.options.purge === true, endedAt));
      await removeRecordCopy(cluster.id);
    }
    if (await releaseLease(operation, closed, fields)) {
      const metric = result.status === 'succeeded' ? 'OperationsSucceeded' : 'OperationsFailed';
      if (result.status !== 'cancelled') count({ [metric]: 1 }, { cluster: cluster.name, kind: operation.kind });
      await callOffCommands(operation, result.status === 'succeeded');
      if (phase !== 'deleted') await copyRecord({ ...cluster, ...fields, leaseHolder: undefined });
      await announcePhase(cluster, cluster.phase, phase);
      return { ...operation, ...closed };
    }
    await delay(Math.random() * 25 * 2 ** attempt);
  }
  throw new Error(`Operation ${named.id} could not be closed: other writes kept getting in the way.`);
}

export function closePermissions(stack: StackSettings): Permission[] {
  return [
    onTable(stack, 'GetItem', 'UpdateItem'),
    onObjects(stack, 'PutObject DeleteObject', keys.record('*')),
    onObjects(stack, 'PutObject', keys.lease('*')),
    announcePermission(stack),
  ];
}
