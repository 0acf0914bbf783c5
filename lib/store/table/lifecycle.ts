// What a cluster's record knows of its life inside Kubernetes, apart from its resources in AWS.

import type { Rotation } from '../../protocol/rotation';
import type { AutoRepairState, Excused } from './auto-repair';

export interface Upgrade {
  from: string;
  to: string;
  /** When it began. Absent, like `agentSha256`, if the release that began it did not store that. */
  since?: string;
  /** The agent that the machines ran before it. */
  agentSha256?: string;
  agentFeatures?: string[];
  /** A machine on which an API server of the new version has started. From then on there is no way back. */
  startedOn?: string;
}

/** What a roll has chosen, so that a stopped one resumes. */
export interface RollMarks {
  /** The group and the node that were asked for. */
  asked?: string;
  /** The ids of the machines that must go. */
  marked?: string[];
  /** The operation that chose them. */
  by?: string;
  /** Machines whose termination needs no drain of its own. */
  drained?: string[];
}

/** What the cluster said of its persistent volumes, while a delete could still ask it. */
export interface VolumeVerdict {
  retainedIds?: string[];
  /** Absent if the cluster's agent is too old to say. */
  deletableIds?: string[];
  /** The operation that got this answer. */
  operationId?: string;
  /** The keys of the members' groups which that operation went on to delete. */
  endedGroups?: string[];
  /** The cluster has run on since, and could not be asked again. */
  outdated?: boolean;
  /** The volumes that the delete left. */
  keptIds?: string[];
}

/** The last rotation of keys. It stays once completed, since a backup's copy of the keys may be from its middle. */
export interface RotationState extends Rotation {
  /** The members, their pods and the Secrets use the new keys. */
  signed?: boolean;
  /** So do the workers, which ends the first command. */
  movedAt?: string;
  completedAt?: string;
}

/** From the moment that a stop has passed its checks until the cluster has been seen to run again. */
export interface Sleep {
  since?: string;
  /** Each worker group's size before the stop, until the group has it again. */
  sizes?: Record<string, number>;
  /** A start has begun. Any operation may now go on with it. */
  waking?: boolean;
}

/** Each part is written whole, so stages that run side by side must not write different values to the same one. */
export interface Lifecycle {
  kubernetes?: {
    /** What the control plane runs. Absent until its first member has started. */
    version?: string;
    /** The generation that a member was last seen to boot in. */
    generation?: number;
    /** The generation whose API server has been ready, and which must never be founded again. */
    startedGeneration?: number;
    /** When an unfinished restore raised the generation. */
    restoredAt?: string;
    /** When its last start began. No drill is overdue for the time before. */
    wokeAt?: string;
    /** The endpoint from before an unfinished repair. */
    endpoint?: string;
    /** Worker groups keep their old version until the control plane has been upgraded. */
    workersHeld?: boolean;
  };
  roll?: RollMarks;
  /** Machines that a roll has put on standby or cordoned. They take no pods, so they must go whatever the spec says now. */
  begun?: { ids?: string[] };
  /** Members that were told to take new settings, and have not answered. They finish that even after a cancel. */
  restarting?: { ids?: string[] };
  /** It lasts until the control plane has been upgraded, or taken back. */
  upgrade?: Partial<Upgrade>;
  restore?: {
    /** The generation that the last restore began in. */
    from?: number;
    /** Stored only by a restore of the first release, which did not hold its backup. */
    backupId?: string;
  };
  addons?: {
    /** `name=digest` for each add-on of the set, as it was last applied. */
    system?: string[];
    cluster?: string[];
    /** As JSON: what has left the spec since then. */
    departingAccess?: string[];
    departingAddons?: string[];
  };
  rotation?: RotationState;
  sleep?: Sleep;
  volumes?: VolumeVerdict;
  autoRepair?: AutoRepairState;
  excused?: Excused;
  /** Every key that `spec.tags` has ever had. Only those are removed, so tags that others add are left alone. */
  userTags?: { keys?: string[] };
  /** For each kind of resource, the number of a new one's first attempt. */
  firstAttempts?: Record<string, number>;
}

export type LifecyclePart = keyof Lifecycle;

/** In the stored format, the parts are entries of the map `state`, under these keys. */
export const STORED_KEYS: Record<LifecyclePart, string> = {
  kubernetes: 'kubernetes',
  roll: 'roll',
  begun: 'roll-begun',
  restarting: 'restarting-members',
  upgrade: 'upgrade',
  restore: 'restore',
  addons: 'addons',
  rotation: 'rotation',
  sleep: 'sleep',
  volumes: 'persistent-volumes',
  autoRepair: 'auto-repair',
  excused: 'excused',
  userTags: 'user-tags',
  firstAttempts: 'first-attempts',
};
