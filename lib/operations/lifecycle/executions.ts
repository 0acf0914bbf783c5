import { StartExecutionCommand, StopExecutionCommand } from '@aws-sdk/client-sfn';
import { unless } from '../../aws/errors';
import type { Permission } from '../../aws/permission';
import { executionArn, type Machine, sfn } from '../../aws/sfn';
import type { StackSettings } from '../../stack-settings';
import { stackSettings, type Workflow } from '../../stack-settings';
import { currentExecution } from '../../store/table/executions';
import type { Execution, OperationRecord } from '../../store/table/records';

/** All that an operation's execution is given. */
export interface OperationInput {
  cluster: string;
  operationId: string;
}

/** The operation's next execution. It is recorded first and started afterwards, so that none is ever unknown. */
export function nextExecution(
  { clusterId, kind, id, executions }: Pick<OperationRecord, 'clusterId' | 'kind' | 'id' | 'executions'>,
  workflow: Workflow,
): Execution {
  const name = [clusterId, kind, id, executions.length + 1].join('-');
  const arn = executionArn(stackSettings().stateMachines[workflow], name);
  return { arn, workflow, startedAt: new Date().toISOString() };
}

/** Safe to repeat: a name can be used only once. */
export async function startNamed(stateMachineArn: string, name: string, input: object): Promise<void> {
  const start = new StartExecutionCommand({ stateMachineArn, name, input: JSON.stringify(input) });
  await unless(sfn().send(start), 'ExecutionAlreadyExists');
}

export function startCurrentExecution(operation: OperationRecord): Promise<void> {
  const { arn, workflow } = currentExecution(operation);
  const input: OperationInput = { cluster: operation.cluster, operationId: operation.id };
  return startNamed(stackSettings().stateMachines[workflow], arn.slice(arn.lastIndexOf(':') + 1), input);
}

export async function stopExecution(arn: string, cause: string): Promise<void> {
  const stop = new StopExecutionCommand({ executionArn: arn, error: 'Cancelled', cause });
  await unless(sfn().send(stop), 'ExecutionDoesNotExist');
}

/** The state machines that run operations. */
export const WORKFLOWS: Workflow[] = ['apply', 'delete', 'restore', 'stop'];

export function starts({ stateMachines }: StackSettings, ...machines: Machine[]): Permission {
  return { actions: ['states:StartExecution'], resources: machines.map((name) => stateMachines[name]) };
}
