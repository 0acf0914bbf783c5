import { Duration } from 'aws-cdk-lib';
import type { IFunction } from 'aws-cdk-lib/aws-lambda';
import { Choice, Condition, Errors, JitterType, TaskInput, Wait, WaitTime } from 'aws-cdk-lib/aws-stepfunctions';
import { LambdaInvoke } from 'aws-cdk-lib/aws-stepfunctions-tasks';
import type { Construct } from 'constructs';
import { LEASE_LOST, OPERATION_FAILED } from '../lib/engine/stage-names';

/** Calls the handler with `{step, execution, input}`. Its answer is the next state's input. */
export function step(scope: Construct, handler: IFunction, name: string): LambdaInvoke {
  const task = new LambdaInvoke(scope, name, {
    lambdaFunction: handler,
    payload: TaskInput.fromObject({ step: name, 'execution.$': '$$.Execution.Id', 'input.$': '$' }),
    payloadResponseOnly: true,
    retryOnServiceExceptions: false,
  });
  const backoff = { interval: Duration.seconds(1), backoffRate: 2, jitterStrategy: JitterType.FULL };
  task.addRetry({ errors: [OPERATION_FAILED, LEASE_LOST], maxAttempts: 0 });
  // A new account may run only ten functions at once, so being throttled is ordinary.
  task.addRetry({
    ...backoff,
    errors: ['Lambda.TooManyRequestsException'],
    maxAttempts: 100,
    maxDelay: Duration.seconds(15),
  });
  // Every step is safe to repeat, whatever killed it.
  task.addRetry({ ...backoff, errors: [Errors.ALL], maxAttempts: 20, maxDelay: Duration.seconds(10) });
  return task;
}

export const statusIs = (status: string): Condition => Condition.stringEquals('$.status', status);

/** Repeats a step while it answers `waiting`, after as long as it asks. The caller says where the choice leads then. */
export function repeatWhileWaiting(scope: Construct, task: LambdaInvoke): Choice {
  const name = task.node.id;
  const wait = new Wait(scope, `Wait: ${name}`, { time: WaitTime.secondsPath('$.waitSeconds') });
  const choice = new Choice(scope, `${name}?`).when(statusIs('waiting'), wait.next(task));
  task.next(choice);
  return choice;
}
