import type { OperationRecord } from '../../lib/store/table/records';
import { longestPath } from './graph';

export interface Link {
  task: string;
  start: number;
  end: number;
  looks: number;
}

/** The tasks that an operation's end waited for, in seconds of the operation's own clock. */
export function criticalPath({ tasks }: OperationRecord): Link[] {
  const all = Object.entries(tasks).map(([name, task]) => ({ ...task, name, end: task.endedAt ?? task.startedAt }));
  return longestPath(all).map(({ name, startedAt, end, looks }) => ({ task: name, start: startedAt, end, looks }));
}
