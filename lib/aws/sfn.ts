import { DescribeExecutionCommand, SFNClient } from '@aws-sdk/client-sfn';
import type { StackSettings } from '../stack-settings';
import { lazyClient } from './client';
import { unless } from './errors';
import type { Permission } from './permission';

export const sfn: () => SFNClient = lazyClient((config) => new SFNClient(config), { repeatableWrites: true });

export function executionArn(machineArn: string, name: string): string {
  return `${machineArn.replace(':stateMachine:', ':execution:')}:${name}`;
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

export type Machine = keyof StackSettings['stateMachines'];

export function onExecutions({ stateMachines }: StackSettings, action: string, ...machines: Machine[]): Permission {
  return { actions: [`states:${action}`], resources: machines.map((name) => executionArn(stateMachines[name], '*')) };
}
