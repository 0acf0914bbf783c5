import type { Execution, OperationRecord } from './records';

// What an operation's list of executions tells of it. Pure.

export function currentExecution({ id, executions }: OperationRecord): Execution {
  const execution = executions.at(-1);
  if (!execution) throw new Error(`Operation ${id} has no execution.`);
  return execution;
}

/** A delete, or a create that is being rolled back. */
export const isDeleting = (operation: OperationRecord): boolean => currentExecution(operation).workflow === 'delete';

export const beganAsDelete = ({ executions }: OperationRecord): boolean => executions[0]?.workflow === 'delete';
