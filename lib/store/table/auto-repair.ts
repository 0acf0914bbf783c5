// What a cluster's record keeps for auto repair.

export interface Repair {
  instanceId: string;
  /** `control-plane`, or the worker group's name. */
  pool: string;
  /** The number of its operation's lease. The entry is stored before the operation, which has no id yet. */
  lease: number;
  startedAt: string;
  /** Absent until its operation is seen to have ended. */
  outcome?: 'succeeded' | 'failed' | 'cancelled' | 'gave-way';
  endedAt?: string;
  /** The error of one that failed. */
  cause?: string;
  /** The machines that the group launched meanwhile. */
  replacements?: string[];
}

export interface AutoRepairState {
  /** By instance id, since when a machine has not been a Ready node. */
  unready?: Record<string, string>;
  /** The recent ones, oldest first. */
  repairs?: Repair[];
}

/** Machines that were sick when an operation began, or that it was asked to replace. It does not wait for them. */
export interface Excused {
  /** That operation's id. */
  by?: string;
  machines?: { id: string; group: string }[];
}
