// The states that every state machine is made of.

import { Duration } from 'aws-cdk-lib';
import type { IFunction } from 'aws-cdk-lib/aws-lambda';
import { Choice, Condition, JitterType, TaskInput, Wait, WaitTime } from 'aws-cdk-lib/aws-stepfunctions';
import { LambdaInvoke } from 'aws-cdk-lib/aws-stepfunctions-tasks';
import type { Construct } from 'constructs';
import { BUILT_IN_ERRORS, INTERRUPTED } from '../../lib/engine/errors';
import type { StateEvent } from '../../lib/operations/lifecycle/payload';

/**
 * The ways in which an invocation can die, each of which is safe to repeat. `States.ALL` cannot stand for them, since
 * it would also retry a stage's failure, whose error is named after its code.
 */
const DEATHS = [
  INTERRUPTED,
  'Lambda.AWSLambdaException',
  'Lambda.ClientExecutionTimeoutException',
  'Lambda.ResourceConflictException',
  'Lambda.ResourceNotReadyException',
  'Lambda.SdkClientException',
  'Lambda.ServiceException',
  'Lambda.Unknown',
  'Runtime.ExitError',
  'Runtime.OutOfMemory',
  'Runtime.UnhandledPromiseRejection',
  'Runtime.Unknown',
  'Sandbox.Timedout',
  // An exception outside the handler, as from a stream.
  ...BUILT_IN_ERRORS,
];

/** Calls the handler with a `StateEvent`. Its answer is the next state's input. */
export function invoke(
  scope: Construct,
  handler: IFunction,
  name: string,
  place: Pick<StateEvent<unknown>, 'definition' | 'inParallel'> = {},
): LambdaInvoke {
  const task = new LambdaInvoke(scope, name, {
    lambdaFunction: handler,
    payload: TaskInput.fromObject({ step: name, ...place, 'execution.$': '$$.Execution.Id', 'input.$': '$' }),
    payloadResponseOnly: true,
    retryOnServiceExceptions: false,
  });
  const backoff = { interval: Duration.seconds(1), backoffRate: 2, jitterStrategy: JitterType.FULL };
  // A new account may run only ten functions at once, so being throttled is ordinary.
  task.addRetry({
    ...backoff,
    errors: ['Lambda.TooManyRequestsException'],
    maxAttempts: 100,
    maxDelay: Duration.seconds(15),
  });
  task.addRetry({ ...backoff, errors: DEATHS, maxAttempts: 20, maxDelay: Duration.seconds(10) });
  return task;
}

export const statusIs = (status: string): Condition => Condition.stringEquals('$.status', status);

/** Repeats a task while it answers `waiting`, after as long as it asks. The caller says where the choice leads then. */
export function repeatWhileWaiting(scope: Construct, task: LambdaInvoke): Choice {
  const name = task.node.id;
  const wait = new Wait(scope, `Wait: ${name}`, { time: WaitTime.secondsPath('$.waitSeconds') });
  const choice = new Choice(scope, `${name}?`).when(statusIs('waiting'), wait.next(task));
  task.next(choice);
  return choice;
}
