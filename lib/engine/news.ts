import { shortened } from '../phrases';
import type { ClusterRecord, OperationRecord, TaskRecord } from '../store/table/records';

// What one invocation did, for its state's output in the execution's history.

const MAX_LINES = 50;

export interface News {
  /** Tasks, by their labels. */
  began?: string[];
  /** Resources that got an id: "VPC 10.0.0.0/16: vpc-0abc". */
  made?: string[];
  ended?: string[];
  /** What tasks said of their progress, such as the phases that a machine in a roll went through. */
  progress?: string[];
  notes?: string[];
}

export interface Snapshot {
  record: ClusterRecord;
  operation: OperationRecord;
}

function listed(lines: string[]): string[] | undefined {
  const shown = lines.slice(0, MAX_LINES).map((line) => shortened(line, 300));
  if (lines.length > MAX_LINES) shown.push(`and ${lines.length - MAX_LINES} more`);
  return shown.length > 0 ? shown : undefined;
}

export function changedTasks(before: Snapshot, after: Snapshot): [string, TaskRecord][] {
  return Object.entries(after.operation.tasks).filter(
    ([key, task]) => JSON.stringify(task) !== JSON.stringify(before.operation.tasks[key]),
  );
}

export function newNotes(before: Snapshot, after: Snapshot): string[] {
  return after.operation.notes.filter((note) => !before.operation.notes.includes(note));
}

export function newsOf(before: Snapshot, after: Snapshot, reports: string[]): News {
  const tasks = changedTasks(before, after);
  const made = tasks.flatMap(([key, { label }]) => {
    const id = after.record.state[key]?.id;
    return id !== undefined && id !== before.record.state[key]?.id ? [`${label}: ${id}`] : [];
  });
  return {
    began: listed(tasks.flatMap(([key, { label }]) => (before.operation.tasks[key] ? [] : [label]))),
    made: listed(made),
    ended: listed(tasks.flatMap(([, { label, endedAt, error }]) => (endedAt !== undefined && !error ? [label] : []))),
    progress: listed(reports),
    notes: listed(newNotes(before, after)),
  };
}
