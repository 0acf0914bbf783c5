import { combined } from '../../engine/causes';
import { LeaseLost } from '../../engine/errors';
import type { Cause } from '../../failure';
import { log } from '../../log';
import { shortened } from '../../phrases';
import { isOfCurrentExecution, liveMarks } from '../../store/table/busy';
import { getCluster } from '../../store/table/clusters';
import { currentExecution, isDeleting } from '../../store/table/executions';
import { getOperation } from '../../store/table/operations';
import type { OperationRecord } from '../../store/table/records';
import { closeOperation } from './close';
import { DEPLOY_UNFINISHED } from './continue';
import { startCurrentExecution } from './executions';
import { failOperation } from './fail';
import type { StateData, StateEvent } from './payload';

// The two states that end an operation's execution.

/** How many seconds a failure waits for the other branches' functions, so that what they made is recorded. */
const BRANCH_WAIT_SECONDS = 10;

const failuresOf = (operation: OperationRecord | undefined): Cause[] =>
  Object.values(operation?.tasks ?? {})
    .sort((a, b) => (a.endedAt ?? 0) - (b.endedAt ?? 0))
    .flatMap(({ error }) => error ?? []);

export async function finish(operation: OperationRecord | undefined, event: StateEvent<StateData>): Promise<void> {
  const unfinished = operation?.status === 'running' && operation.steps.find(({ status }) => status === 'running');
  if (unfinished) throw new Error(`"${unfinished.name}" has not finished.`);
  const closed = operation && (await closeOperation(operation, { status: 'succeeded' }, event.execution));
  const rolledBack = closed?.status === 'failed' && isDeleting(closed) && !(await getCluster(closed.cluster))?.doomed;
  if (closed?.status !== 'succeeded' && !rolledBack) throw new LeaseLost(event.input.operationId);
}

/** The tasks' own causes, with the one that was caught first. Or else what Step Functions caught after its retries. */
function causeOf(operation: OperationRecord | undefined, { error }: StateData): Cause {
  // No task has recorded this one.
  if (error?.Error === DEPLOY_UNFINISHED.code) return DEPLOY_UNFINISHED;
  const isCaught = ({ code }: Cause): number => Number(code === error?.Error);
  return (
    combined(failuresOf(operation).sort((a, b) => isCaught(b) - isCaught(a))) ?? {
      code: 'StepFailed',
      message: shortened(`A step kept failing with ${error?.Error}: ${error?.Cause}`),
      hint: "Open the execution's history for the step's log, then run the command again: it resumes where it stopped.",
    }
  );
}

async function isBranchAtWork(operation: OperationRecord): Promise<boolean> {
  const cluster = await getCluster(operation.cluster);
  return cluster !== undefined && liveMarks(cluster).some((mark) => isOfCurrentExecution(mark, operation));
}

export async function recordFailure(
  operation: OperationRecord | undefined,
  { execution, definition, input }: StateEvent<StateData>,
): Promise<StateData | (Cause & { status: 'done' })> {
  const { cluster, operationId, error, round = 0 } = input;
  const ended = (cause: Cause): Cause & { status: 'done' } => ({ status: 'done', ...cause });
  if (operation?.status !== 'running') return ended(operation?.error ?? causeOf(operation, input));
  if (currentExecution(operation).arn !== execution) {
    await startCurrentExecution(operation);
    return ended(operation.error ?? causeOf(operation, input));
  }
  // The first release's definition has no branches, and cannot repeat this state.
  if (definition && round < BRANCH_WAIT_SECONDS && (await isBranchAtWork(operation))) {
    const waitingFor = "the other branches' functions to end";
    return { cluster, operationId, status: 'waiting', waitSeconds: 1, waitingFor, round: round + 1, error };
  }
  // Read again, since a branch may have ended between the two reads above.
  const latest = (await getOperation(cluster, operationId)) ?? operation;
  if (latest.status !== 'running') return ended(latest.error ?? causeOf(latest, input));
  const cause = causeOf(latest, input);
  log.error(cause.message, { code: cause.code });
  await failOperation(latest, cause);
  return ended(cause);
}
