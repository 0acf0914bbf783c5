import type { Permission } from '../aws/permission';
import type { Context, Memo, Outcome } from '../resources/shared/resource';
import type { StackSettings } from '../stack-settings';
import type { ClusterRecord, OperationRecord } from '../store/table/records';
import type { Work } from './work';

/** One invocation's view of its operation. */
export interface Run extends Omit<Context, 'memo' | 'remember'> {
  record: ClusterRecord;
  operation: OperationRecord;
  work: Work;
  /** Changes the cluster's record now. Throws if the operation has lost its lease. */
  update(fields: Partial<ClusterRecord>): Promise<void>;
  /** Records that the checks are over: from now on, a failure may leave the cluster changed. */
  commit(): Promise<void>;
  /** Stores one task's record now. */
  storeTask(key: string): Promise<void>;
  /** Makes a read once in this invocation, however many tasks want it. */
  once<T>(name: string, read: () => Promise<T>): Promise<T>;
}

export interface TaskContext<TaskMemo extends Memo = Memo> extends Run, Pick<Context<TaskMemo>, 'memo' | 'remember'> {
  taskKey: string;
  /** Seconds since this task's first poll. */
  waited: number;
  /** Starts the task's deadline and its backoff afresh. */
  progressed(): void;
  /** Adds a line to the state's output in the execution's history. */
  report(line: string): void;
}

/** Something that is polled until it is done. Every poll is safe to repeat. */
export interface Task {
  key: string;
  label: string;
  /** Keys of tasks, in this stage or an earlier one, that must be done first. */
  needs?: string[];
  /** Keys of resources that need only have their id stored. */
  needsId?: string[];
  poll(context: TaskContext): Promise<Outcome>;
}

/** The work of one state. Only `statemachines/` says when it runs. */
export interface Stage {
  /** The state's name. */
  name: string;
  /** Empty where the stage does not apply. */
  tasks(run: Run): Task[];
  permissions(stack: StackSettings): Permission[];
  /** It is complete once its resources have ids. A later stage has the same tasks, and waits until they are done. */
  onlyRequests?: boolean;
  /** Whether the operation skips all later stages, now that this one is complete. */
  endsOperation?(run: Run): boolean;
  /** Counted for each task from its first poll. Thirty minutes by default. */
  deadlineSeconds?(run: Run): number;
  /** What to do when that has passed. `NAME` stands for the cluster's. */
  timeoutHint?: string;
  /** Nothing urgent waits for it, so it is polled less often. */
  slow?: boolean;
}

/** The one task of a stage, under the stage's name. */
export const onlyTask = (name: string, poll: Task['poll']): Task[] => [{ key: name, label: name, poll }];

/** The operation made the cluster's record. */
export const isNewCluster = ({ operation }: Run): boolean => operation.phaseBefore === undefined;
