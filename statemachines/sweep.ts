import type { IFunction } from 'aws-cdk-lib/aws-lambda';
import { type IChainable, Map as MapState, Pass, Result, Succeed } from 'aws-cdk-lib/aws-stepfunctions';
import type { Construct } from 'constructs';
import { SWEEP_STEPS } from '../lib/operations/sweep/steps';
import { invoke, repeatWhileWaiting, statusIs } from './shared/states';

/** Checks every cluster, a page at a time, and then the account. */
export function sweepDefinition(scope: Construct, handler: IFunction): IChainable {
  const page = invoke(scope, handler, SWEEP_STEPS.page);
  // One page that cannot be checked must not stop the others. The last state reports it.
  page.addCatch(new Pass(scope, 'Page failed', { result: Result.fromObject({ failed: true }) }));

  const pages = new MapState(scope, 'Each page', { itemsPath: '$.pages', maxConcurrency: 3 }).itemProcessor(page);

  const plan = invoke(scope, handler, SWEEP_STEPS.plan);
  repeatWhileWaiting(scope, plan)
    .when(statusIs('skipped'), new Succeed(scope, 'Another sweep is running'))
    .otherwise(pages.next(invoke(scope, handler, SWEEP_STEPS.finish)));
  return plan;
}
