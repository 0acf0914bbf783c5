import { LeaseLost, StageFailed } from '../../engine/errors';
import type { Cause } from '../../failure';
import { currentExecution } from '../../store/table/executions';
import { addExecution } from '../../store/table/operations';
import type { OperationRecord } from '../../store/table/records';
import { nextExecution, startCurrentExecution } from './executions';
import type { StateData, StateEvent } from './payload';
import { inputsOf } from './payload';

// An operation goes on in a new execution when its history grows long, and when a deploy has changed its workflow.

/** An invocation is nine history events, and each retry adds three. An execution may have 25,000. */
export const INVOCATIONS_PER_EXECUTION = 800;
/** A deploy changes the function before the state machine, so for a while a new execution is as old as the last. */
const DEPLOY_WAIT = { seconds: 5, times: 6, executions: 40 };

export const DEPLOY_UNFINISHED: Cause = {
  code: 'DeployUnfinished',
  message: "The stack's functions are of another release than its state machines.",
  hint: 'Deploy the stack again, then run the command again.',
};

type Answer = Pick<StateData, 'status' | 'waitSeconds' | 'waitingFor' | 'round'>;

/** Nothing while this execution is the one to run the operation's stages. */
export async function continueElsewhere(
  operation: OperationRecord,
  { execution, definition, inParallel, input }: StateEvent<StateData>,
  fingerprint: string,
): Promise<Answer | undefined> {
  const { arn, workflow } = currentExecution(operation);
  const invocations = Object.values(operation.stages ?? {}).reduce((sum, stage) => sum + stage.invocations, 0);
  const isOutdated = definition !== fingerprint;
  const isPostponed = inputsOf(input).some(({ status }) => status === 'postponed');
  if (arn === execution && !isOutdated && !isPostponed && invocations < INVOCATIONS_PER_EXECUTION) return undefined;
  // The other branches' functions may be at work, so each branch only ends.
  if (inParallel) return { status: 'postponed' };

  const { round = 0 } = input;
  const awaitsDeploy = arn === execution && isOutdated && !operation.stages;
  if (awaitsDeploy && operation.executions.length >= DEPLOY_WAIT.executions) throw new StageFailed(DEPLOY_UNFINISHED);
  if (awaitsDeploy && round < DEPLOY_WAIT.times) {
    const waitingFor = 'the deploy to reach this state machine';
    return { status: 'waiting', waitSeconds: DEPLOY_WAIT.seconds, waitingFor, round: round + 1 };
  }
  const continued = arn === execution ? await addExecution(operation, nextExecution(operation, workflow)) : operation;
  if (!continued) throw new LeaseLost(operation.id);
  await startCurrentExecution(continued);
  return { status: 'continued' };
}
