import type { IFunction } from 'aws-cdk-lib/aws-lambda';
import { Fail, type IChainable, Succeed } from 'aws-cdk-lib/aws-stepfunctions';
import type { Construct } from 'constructs';
import { FINISH, RECORD_FAILURE, type StageName } from '../lib/engine/stage-names';
import { repeatWhileWaiting, statusIs, step } from './step';

/** Waits for each stage in turn. Any failure is recorded, and then fails the execution with its cause. */
export function operationChain(scope: Construct, handler: IFunction, stages: readonly StageName[]): IChainable {
  const failure = step(scope, handler, RECORD_FAILURE).next(
    new Fail(scope, 'Failed', { errorPath: '$.code', causePath: '$.message' }),
  );
  const guarded = (name: string): ReturnType<typeof step> => {
    const task = step(scope, handler, name);
    task.addCatch(failure, { resultPath: '$.error' });
    return task;
  };
  const continued = new Succeed(scope, 'Continued in a new execution');

  return stages.reduceRight<IChainable>(
    (next, name) => {
      const task = guarded(name);
      repeatWhileWaiting(scope, task).when(statusIs('continued'), continued).otherwise(next);
      return task;
    },
    guarded(FINISH).next(new Succeed(scope, 'Succeeded')),
  );
}
