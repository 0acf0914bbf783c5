import type { IFunction } from 'aws-cdk-lib/aws-lambda';
import { Fail, type IChainable, Succeed } from 'aws-cdk-lib/aws-stepfunctions';
import type { LambdaInvoke } from 'aws-cdk-lib/aws-stepfunctions-tasks';
import type { Construct } from 'constructs';
import { ROLLOUT_STEPS } from '../lib/operations/rollout/steps';
import { invoke, repeatWhileWaiting, statusIs } from './shared/states';

/** Updates a wave of clusters, lets it soak, and goes on to the next. */
export function rolloutDefinition(scope: Construct, handler: IFunction): IChainable {
  const halted = new Fail(scope, 'Halted', { error: 'RolloutHalted', causePath: '$.message' });
  const ended = new Succeed(scope, 'Ended, or continued in a new execution');
  const leadOn = (task: LambdaInvoke, next: LambdaInvoke): void =>
    void repeatWhileWaiting(scope, task).when(statusIs('done'), next).when(statusIs('halted'), halted).otherwise(ended);

  const wave = invoke(scope, handler, ROLLOUT_STEPS.wave);
  const soak = invoke(scope, handler, ROLLOUT_STEPS.soak);
  leadOn(wave, soak);
  leadOn(soak, wave);
  return wave;
}
