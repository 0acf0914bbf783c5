import type { IFunction } from 'aws-cdk-lib/aws-lambda';
import type { IChainable } from 'aws-cdk-lib/aws-stepfunctions';
import type { Construct } from 'constructs';
import { APPLY_STAGES } from '../lib/engine/stage-names';
import { operationChain } from './operation';

/** Creates, resumes, updates, rolls and repairs a cluster. A stage with nothing to do passes at once. */
export function applyDefinition(scope: Construct, handler: IFunction): IChainable {
  return operationChain(scope, handler, APPLY_STAGES);
}
