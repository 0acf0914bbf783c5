// One call from an operation's state machine.

import { combined, shortened } from '../../engine/causes';
import { LeaseLost, OperationFailed } from '../../engine/errors';
import { tick } from '../../engine/pace';
import { newRun } from '../../engine/run';
import { advance, type Progress } from '../../engine/runner';
import { FINISH, RECORD_FAILURE, STEP_TIMEOUT_SECONDS, type StageName } from '../../engine/stage-names';
import type { WorkflowPlan } from '../../engine/task';
import type { Cause } from '../../failure';
import { log } from '../../log';
import { stackSettings } from '../../stack-settings';
import { copyRecord } from '../../store/bucket/record-copy';
import { getCluster } from '../../store/table/clusters';
import { enterStep, leaveStep, saveState, updateHeldCluster } from '../../store/table/lease';
import { addExecution, getOperation, saveTask, updateRunningOperation } from '../../store/table/operations';
import type { ClusterRecord, OperationRecord } from '../../store/table/records';
import { closeOperation, isDeleting } from './close';
import { currentExecution, nextExecution, type OperationInput, startCurrentExecution } from './executions';
import { failOperation } from './fail';

/** A round is nine history events, or more with retries. An execution may have 25,000. */
export const ROUNDS_PER_EXECUTION = 1_200;

export interface StepEvent<Input> {
  step: string;
  /** The execution's ARN. */
  execution: string;
  input: Input;
}

export interface StepState extends OperationInput {
  round?: number;
  status?: 'done' | 'waiting' | 'continued';
  waitSeconds?: number;
  waitingFor?: string;
  /** What a Catch caught. */
  error?: { Error?: string; Cause?: string };
}

export async function runStep(plan: WorkflowPlan, event: StepEvent<StepState>): Promise<StepState | Cause> {
  const { step, execution, input } = event;
  const { cluster, operationId, round = 0 } = input;
  const answer = { cluster, operationId, round: round + 1 };
  log.appendKeys({ cluster, operationId, step });
  const operation = await getOperation(cluster, operationId);
  log.appendKeys({ clusterId: operation?.clusterId });
  if (step === RECORD_FAILURE) return recordFailure(operation, event);
  if (step === FINISH) return { ...answer, status: await finish(operation, event) };
  if (operation?.status !== 'running') throw new LeaseLost(operationId);

  if (currentExecution(operation).arn !== execution || round >= ROUNDS_PER_EXECUTION) {
    await continueElsewhere(operation, execution);
    return { ...answer, status: 'continued' };
  }
  if (operation.steps.some(({ name, status }) => name === step && status === 'succeeded')) {
    return { ...answer, status: 'done' };
  }
  const progress = await advanceUnderLease(plan, operation, step as StageName);
  if (progress.status === 'failed') throw new OperationFailed(progress.cause.message);
  log.info(progress.status === 'done' ? 'Done' : `Waiting for ${progress.waitingFor}`);
  return { ...answer, ...progress };
}

async function advanceUnderLease(plan: WorkflowPlan, operation: OperationRecord, stage: StageName): Promise<Progress> {
  const record = await enterStep(operation, STEP_TIMEOUT_SECONDS);
  if (!record) {
    const cluster = await getCluster(operation.cluster);
    if (cluster?.leaseHolder !== operation.id) throw new LeaseLost(operation.id);
    return {
      status: 'waiting',
      waitSeconds: 2,
      waitingFor: `an earlier step of operation ${cluster.busy?.operationId}`,
    };
  }
  try {
    return await advanceAndStore(plan, record, operation, stage);
  } finally {
    await leaveStep(operation);
  }
}

async function advanceAndStore(
  plan: WorkflowPlan,
  record: ClusterRecord,
  operation: OperationRecord,
  stage: StageName,
): Promise<Progress> {
  // The request itself changed the record, and a recovered cluster must not forget that its delete had begun.
  const before = operation.steps.length > 0 ? JSON.stringify(record) : undefined;
  operation.clock = tick(operation.clock, new Date());
  const run = newRun(
    record,
    operation,
    {
      state: (key, state) => saveState(operation, key, state),
      cluster: (fields) => updateHeldCluster(operation, fields),
      operation: (fields) => updateRunningOperation(operation, fields),
      task: (key) => saveTask(operation, key),
    },
    stackSettings(),
  );
  const progress = await advance(plan, run, stage);

  if (JSON.stringify(record) !== before) await copyRecord(record);
  const clock = {
    ...tick(operation.clock, new Date()),
    wait: progress.status === 'waiting' ? progress.waitSeconds : 0,
  };
  const { steps, tasks, notes } = operation;
  if (!(await updateRunningOperation(operation, { steps, tasks, notes, clock }))) throw new LeaseLost(operation.id);
  return progress;
}

async function continueElsewhere(operation: OperationRecord, execution: string): Promise<void> {
  const { arn, workflow } = currentExecution(operation);
  const continued = arn === execution ? await addExecution(operation, nextExecution(operation, workflow)) : operation;
  if (!continued) throw new LeaseLost(operation.id);
  await startCurrentExecution(continued);
}

async function finish(operation: OperationRecord | undefined, event: StepEvent<StepState>): Promise<'done'> {
  const closed = operation && (await closeOperation(operation, { status: 'succeeded' }, event.execution));
  const rolledBack = closed?.status === 'failed' && isDeleting(closed) && !(await getCluster(closed.cluster))?.doomed;
  if (closed?.status !== 'succeeded' && !rolledBack) throw new LeaseLost(event.input.operationId);
  return 'done';
}

/** A task's own cause, or else what Step Functions caught after its retries. */
function causeOf(operation: OperationRecord | undefined, { error }: StepState): Cause {
  const recorded = combined(Object.values(operation?.tasks ?? {}).flatMap((task) => task.error ?? []));
  return (
    recorded ?? {
      code: 'StepFailed',
      message: shortened(`A step kept failing with ${error?.Error}: ${error?.Cause}`),
      hint: "Open the execution's history for the step's log, then run the command again: it resumes where it stopped.",
    }
  );
}

async function recordFailure(operation: OperationRecord | undefined, event: StepEvent<StepState>): Promise<Cause> {
  if (operation?.status !== 'running') return operation?.error ?? causeOf(operation, event.input);
  if (currentExecution(operation).arn !== event.execution) {
    await startCurrentExecution(operation);
    return operation.error ?? causeOf(operation, event.input);
  }
  const cause = causeOf(operation, event.input);
  log.error(cause.message, { code: cause.code });
  await failOperation(operation, cause);
  return cause;
}
