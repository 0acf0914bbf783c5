import type { IFunction } from 'aws-cdk-lib/aws-lambda';
import type { IChainable } from 'aws-cdk-lib/aws-stepfunctions';
import type { Construct } from 'constructs';
import { RESTORE_STAGES } from '../lib/engine/stage-names';
import { operationChain } from './operation';

/** Restores etcd from a backup, or, in a drill, proves that it could. */
export function restoreDefinition(scope: Construct, handler: IFunction): IChainable {
  return operationChain(scope, handler, RESTORE_STAGES);
}
