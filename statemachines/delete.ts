import type { IFunction } from 'aws-cdk-lib/aws-lambda';
import type { IChainable } from 'aws-cdk-lib/aws-stepfunctions';
import type { Construct } from 'constructs';
import { DELETE_STAGES } from '../lib/engine/stage-names';
import { operationChain } from './operation';

/** Removes a cluster from any state, and succeeds only once fresh listings are empty. */
export function deleteDefinition(scope: Construct, handler: IFunction): IChainable {
  return operationChain(scope, handler, DELETE_STAGES);
}
