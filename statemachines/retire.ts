import type { IFunction } from 'aws-cdk-lib/aws-lambda';
import { type IChainable, Succeed } from 'aws-cdk-lib/aws-stepfunctions';
import type { Construct } from 'constructs';
import { RETIRE_STAGES } from '../lib/engine/stage-names';
import { repeatWhileWaiting, step } from './step';

/** Sees one instance out of its cluster, after a scale-in, a Spot interruption or its loss. It takes no lease. */
export function retireDefinition(scope: Construct, handler: IFunction): IChainable {
  return RETIRE_STAGES.reduceRight<IChainable>((next, name) => {
    const task = step(scope, handler, name);
    repeatWhileWaiting(scope, task).otherwise(next);
    return task;
  }, new Succeed(scope, 'Retired'));
}
