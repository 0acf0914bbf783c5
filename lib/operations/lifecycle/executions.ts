import { DescribeExecutionCommand, StartExecutionCommand, StopExecutionCommand } from '@aws-sdk/client-sfn';
import { unless } from '../../aws/errors';
import { sfn } from '../../aws/sfn';
import { stackSettings, type Workflow } from '../../stack-settings';
import type { OperationRecord } from '../../store/table/records';

export type Execution = OperationRecord['executions'][number];

/** All that an operation's execution is given. */
export interface OperationInput {
  cluster: string;
  operationId: string;
}

export function executionArn(machineArn: string, name: string): string {
  return `${machineArn.replace(':stateMachine:', ':execution:')}:${name}`;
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

export function currentExecution({ id, executions }: OperationRecord): Execution {
  const execution = executions.at(-1);
  if (!execution) throw new Error(`Operation ${id} has no execution.`);
  return execution;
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

export interface ExecutionState {
  status: string;
  output?: string;
  cause?: string;
}

/** Nothing if Step Functions does not know it, which it may also say of one that has only just started. */
export async function describeExecution(arn: string): Promise<ExecutionState | undefined> {
  const reply = await unless(sfn().send(new DescribeExecutionCommand({ executionArn: arn })), 'ExecutionDoesNotExist');
  return reply && { status: reply.status ?? 'UNKNOWN', output: reply.output, cause: reply.cause ?? reply.error };
}

export function hasEnded(status: string): boolean {
  return ['SUCCEEDED', 'FAILED', 'TIMED_OUT', 'ABORTED'].includes(status);
}

export async function stopExecution(arn: string, cause: string): Promise<void> {
  const stop = new StopExecutionCommand({ executionArn: arn, error: 'Cancelled', cause });
  await unless(sfn().send(stop), 'ExecutionDoesNotExist');
}
