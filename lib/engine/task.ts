import type { Context, Outcome } from '../resources/shared/resource';
import type { ClusterRecord, OperationRecord } from '../store/table/records';
import type { StageName } from './stage-names';

/** One step's view of its operation. */
export interface Run extends Omit<Context, 'memo' | 'remember'> {
  record: ClusterRecord;
  operation: OperationRecord;
  /** Changes the cluster's record now. Throws if the operation has lost its lease. */
  update(fields: Partial<ClusterRecord>): Promise<void>;
  /** Records that the checks are over: from now on, a failure may leave the cluster changed. */
  commit(): Promise<void>;
  /** Stores one task's record now. */
  storeTask(key: string): Promise<void>;
  /** Makes a read once in this step, however many tasks want it. */
  once<T>(name: string, read: () => Promise<T>): Promise<T>;
}

export interface TaskContext extends Run, Pick<Context, 'memo' | 'remember'> {
  taskKey: string;
  /** Seconds since this task's first look. */
  waited: number;
  /** Starts the task's deadline and its backoff afresh. */
  progressed(): void;
}

/** Something that is looked at again and again until it is done. Every look is safe to repeat. */
export interface Task {
  key: string;
  label: string;
  /** Keys of tasks, in any stage, that must be done first. */
  needs?: string[];
  /** Keys of resources that need only have their id stored. */
  needsId?: string[];
  look(context: TaskContext): Promise<Outcome>;
}

/** A named group of tasks. Stages overlap: a task advances as soon as it can, whichever stage is being awaited. */
export interface Stage {
  name: StageName;
  /** Stages that must be complete before this one's tasks are even listed. Those not in the workflow are ignored. */
  after: StageName[];
  /** Empty where the stage does not apply. */
  tasks(run: Run): Task[];
  /** Counted for each task from its first look. Thirty minutes by default. */
  deadlineSeconds?(run: Run): number;
  /** What to do when that has passed. `NAME` stands for the cluster's. */
  timeoutHint?: string;
}

export interface WorkflowPlan {
  stages: Stage[];
  /** After a failure, finish every task that does not depend on it before stopping. */
  keepGoing?: boolean;
}
