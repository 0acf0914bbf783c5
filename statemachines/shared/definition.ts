// Turns a workflow's tree into the states of its state machine.

import type { IFunction } from 'aws-cdk-lib/aws-lambda';
import { Choice, Condition, Fail, type IChainable, Parallel, Succeed } from 'aws-cdk-lib/aws-stepfunctions';
import type { Construct } from 'constructs';
import type { Stage } from '../../lib/engine/task';
import type { Flow, Place } from '../../lib/engine/workflow';
import { fingerprintOf, placesIn } from '../../lib/engine/workflow';
import { FINISH, RECORD_FAILURE } from '../../lib/operations/lifecycle/payload';
import type { RetireStage } from '../../lib/stages/shared/retirement';
import { invoke, repeatWhileWaiting, statusIs } from './states';

export type Define = (scope: Construct, handler: IFunction) => IChainable;

/** Any failure is recorded, and then fails the execution with its code. */
export const operationDefinition =
  (workflow: Flow): Define =>
  (scope, handler) => {
    const definition = fingerprintOf(workflow);
    const caught = { resultPath: '$.error' };
    const continued = new Succeed(scope, 'Continued in a new execution');
    const failure = invoke(scope, handler, RECORD_FAILURE, { definition });
    repeatWhileWaiting(scope, failure).otherwise(
      new Fail(scope, 'Failed', { errorPath: '$.code', causePath: '$.message' }),
    );
    const finish = invoke(scope, handler, FINISH, { definition });
    finish.addCatch(failure, caught).next(new Succeed(scope, 'Succeeded'));

    type Around = Pick<Place, 'inParallel' | 'keepsGoing'>;

    const stageStates = (stage: Stage, next: IChainable, { inParallel, keepsGoing }: Around): IChainable => {
      const task = invoke(scope, handler, stage.name, { definition, inParallel });
      // A branch that fails stops the others, and its Parallel catches the error.
      if (keepsGoing || !inParallel) task.addCatch(keepsGoing ? next : failure, caught);
      const choice = repeatWhileWaiting(scope, task);
      if (!inParallel) choice.when(statusIs('continued'), continued);
      if (stage.endsOperation) choice.when(statusIs('finished'), finish);
      choice.otherwise(next);
      return task;
    };

    const states = (flow: Flow, next: IChainable, around: Around): IChainable => {
      if (Array.isArray(flow)) return flow.reduceRight<IChainable>((after, part) => states(part, after, around), next);
      if ('keepGoing' in flow) {
        const verdict = new Choice(scope, 'Has a stage failed?').when(Condition.isPresent('$.error'), failure);
        return states(flow.keepGoing, verdict.otherwise(next), { ...around, keepsGoing: true });
      }
      if (!('branches' in flow)) return stageStates(flow, next, around);

      const resultSelector = { 'cluster.$': '$[0].cluster', 'operationId.$': '$[0].operationId', 'branches.$': '$' };
      const parallel = new Parallel(scope, flow.name, { resultSelector });
      for (const branch of flow.branches) {
        const end = new Succeed(scope, `End: ${placesIn(branch)[0]?.stage.name}`);
        parallel.branch(states(branch, end, { ...around, inParallel: true }));
      }
      if (!around.inParallel) parallel.addCatch(failure, caught);
      parallel.next(next);
      return parallel;
    };

    return states(workflow, finish, { inParallel: false, keepsGoing: false });
  };

export const retireDefinition =
  (stages: RetireStage[]): Define =>
  (scope, handler) =>
    stages.reduceRight<IChainable>((next, { name }) => {
      const task = invoke(scope, handler, name);
      repeatWhileWaiting(scope, task).otherwise(next);
      return task;
    }, new Succeed(scope, 'Retired'));
