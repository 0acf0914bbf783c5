// The items of the table. Times are ISO 8601 in UTC.

import type { Cause } from '../../failure';
import type { LastFailure } from '../../health';
import type { RestoreSource } from '../../protocol/machine-config';
import type { KeyName } from '../../protocol/rotation';
import type { Cluster } from '../../spec/schema';
import type { Labels } from '../../spec/selector';
import type { Workflow } from '../../stack-settings';
import type { Lifecycle } from './lifecycle';
import type { Remains } from './remains';

export const SCHEMA_VERSION = 1;

export const PHASES = [
  'creating',
  'ready',
  'degraded',
  'updating',
  'failed',
  'deleting',
  'deleted',
  'stopping',
  'stopped',
  'starting',
] as const;
export type Phase = (typeof PHASES)[number];

/** Whether only a running operation gives a cluster this phase. */
export const isPassing = (phase: Phase): boolean =>
  ['creating', 'updating', 'deleting', 'stopping', 'starting'].includes(phase);

export interface ResolvedSubnet {
  /** Unique in the cluster. */
  name: string;
  zone: string;
  type: 'public' | 'private';
  cidr: string;
  /** Set if the user brought it. */
  id?: string;
  /** A NAT or transit gateway that the user brought. */
  egress?: string;
}

export interface ResolvedNetwork {
  zones: string[];
  /** Every range of the VPC, the primary one first. */
  cidrs: string[];
  subnets: ResolvedSubnet[];
  /** A borrowed VPC's, if public subnets are created in it. */
  internetGatewayId?: string;
  /** Set only at the create, since one changes the address from which S3 sees requests. False once AWS has refused it. */
  s3Endpoint?: boolean;
  /** Absent with `provider: none`; `zoneId` is absent with `external`. */
  dns?: { name: string; zoneId?: string; private?: boolean };
  /** Every hosted zone that the catalogue's external-dns has been given. Its records there stay until the delete. */
  externalDnsZones?: string[];
}

export interface ResolvedImage {
  /** As the spec gives it. */
  source: string;
  id: string;
  architecture: 'x86_64' | 'arm64';
  rootDevice: string;
  createdAt?: string;
}

export interface ResolvedMachines {
  /** Exact, with no leading v. */
  kubernetesVersion: string;
  /** Likewise, of the worker groups that the spec holds back, by name. */
  heldVersions?: Record<string, string>;
  agentSha256: string;
  /** What that agent can do. The first release's has none of `AGENT_FEATURES`. */
  agentFeatures?: string[];
  /** Its members keep that right, since they ship until they restart without the setting, long after their role has changed. */
  hasShippedAuditLog?: boolean;
  issuerUrl: string;
  /** By worker group's name, and `control-plane`. */
  images: Record<string, ResolvedImage>;
  /** The name of each member's subnet, by the member's name. */
  memberSubnets?: Record<string, string>;
  /** The ARNs of the roles of borrowed instance profiles. */
  borrowedRoles?: { controlPlane?: string; workers: string[] };
}

/** What preflight decided. It is stored and reused: only an explicit change moves it. */
export interface Resolved extends ResolvedNetwork, ResolvedMachines {}

/** What is known of one resource. Never a secret. */
export interface ResourceState {
  id?: string;
  [attribute: string]: string | number | boolean | string[] | undefined;
}

export interface Caller {
  /** As STS gives it. */
  arn: string;
}

export interface ValidationFailure {
  kind: string;
  name: string;
  message: string;
  /** Of drift: what an apply would do about it. */
  action?: string;
}

/** How full etcd is. Absent where no member could say, as with the first release's agent. */
export interface EtcdSpace {
  /** The smallest quota that a member runs with. */
  quotaBytes: number;
  /** `sizeBytes` is the file's, which counts against the quota. Defragmenting brings it down to `inUseBytes`. */
  members: { name: string; sizeBytes: number; inUseBytes: number }[];
  /** As etcd names them: `NOSPACE`, `CORRUPT`. */
  alarms: string[];
}

export interface Validation {
  valid: boolean;
  checkedAt: string;
  /** Of the oldest member's status that was believed. If none was, of the newest that there is. */
  statusAt?: string;
  instanceGroups: { name: string; role: string; machineType: string; min: number; max: number; subnets: string[] }[];
  nodes: { name: string; role: string; ready: boolean; instanceId?: string; group?: string }[];
  failures: ValidationFailure[];
  /** Worth knowing, but the cluster is still valid. */
  warnings: ValidationFailure[];
  newestBackupAt?: string;
  etcd?: EtcdSpace;
}

/** A function may be at work for this operation until then, even if the operation has ended. */
export interface BusyMark {
  operationId: string;
  /** Counted from 1. */
  execution: number;
  until: string;
}

export interface ClusterRecord extends Remains {
  schemaVersion: number;
  name: string;
  id: string;
  phase: Phase;
  labels?: Labels;
  /** The spec that was last accepted, with its defaults and the stack's region and version filled in. */
  spec: Cluster['spec'];
  resolved?: Resolved;
  /** Estimated by the last operation that applied the spec. It is `complete` if every item had a price. */
  cost?: { monthlyUsd: number; asleepUsd?: number; complete: boolean; notes: string[] };
  /** By resource key. */
  state: Record<string, ResourceState>;
  lifecycle: Lifecycle;
  /** See `ControlPlaneSettings`. */
  generation: number;
  restoreFrom?: RestoreSource;
  /** A restore has begun to stop the members, and has not raised the generation. Their data is untouched. */
  stoppedForRestore?: boolean;
  /** The Auto Scaling group whose launches a roll has suspended, until a member's old machine has gone. */
  launchHeld?: string;
  /** Every machine's agent can prove its node's name, so the cluster demands that. */
  nodesProve?: boolean;
  /** The id of the last rotation of keys that its workers must be younger than. */
  workersRotation?: string;
  /** The backup that its create was asked to start from, until that has been checked and copied. */
  seedBackup?: string;
  /** With it: the time to start from, or `latest`. */
  seedAt?: string;
  createdAt: string;
  createdBy: Caller;
  /** When it first was ready. */
  readyAt?: string;
  /** The versions of Kubernetes that its nodes were last seen to run, oldest first. */
  runningVersions?: string[];
  /** The last operation that passed its checks, and so may have changed the cluster. A user's request ends one that `givesWay`. */
  changedBy?: { id: string; kind: OperationKind; givesWay?: boolean };
  /** Triggers of its schedule up to then are not acted on: the time of its last stop, start or change of schedule. */
  scheduledUpTo?: string;
  /** When the last maintenance window in which an update was started had opened. */
  maintainedWindow?: string;
  /** Its `ttl` was given beside the spec, and so stays when a later spec has none. */
  ttlFromRequest?: boolean;
  /** Rises with each operation, also across clusters of one name. */
  leaseNumber: number;
  /** The operation that holds the lease. */
  leaseHolder?: string;
  /** A mark for each stage whose function is running. */
  busyStages?: Record<string, BusyMark>;
  /** The one mark of the first release's functions. */
  busy?: BusyMark;
  /** Set once a delete has begun. From then on, only another delete is accepted. */
  doomed?: boolean;
  /** The last result, without its node table. */
  validation?: Pick<Validation, 'valid' | 'checkedAt' | 'statusAt' | 'failures' | 'warnings' | 'etcd'> & {
    driftCheckedAt?: string;
    newestBackupAt?: string;
    /** An operation has changed the cluster since. */
    outdated?: boolean;
  };
  lastFailure?: LastFailure;
}

export const OPERATION_KINDS = [
  'create',
  'update',
  'repair',
  'roll',
  'delete',
  'restore',
  'drill',
  'auto-repair',
  'defrag',
  'rotate',
  'stop',
  'start',
  'maintenance',
] as const;
export type OperationKind = (typeof OPERATION_KINDS)[number];
export type OperationStatus = 'running' | 'succeeded' | 'failed' | 'cancelled';

export interface OperationOptions {
  /** Delete: keep nothing. */
  purge?: boolean;
  /** Restore, drill and create: a backup's id, or an `s3://` URL of its folder. */
  backup?: string;
  /** Restore and create: a time, or `latest`. `backup` then only says whose backups to take, and from where. */
  at?: string;
  /** Roll: only this group, or only this node. Auto repair: the sick machine. */
  group?: string;
  node?: string;
  /** Rotate: the keys to replace. Without them, it completes the rotation. */
  keys?: KeyName[];
  updateImage?: boolean;
  /** Maintenance: also move to the newest patch release that the spec allows. */
  updatePatch?: boolean;
  force?: boolean;
  /** Create and update: becomes the cluster's `ttlFromRequest`, with the spec. */
  ttlFromRequest?: boolean;
  /** Likewise its labels. */
  labels?: Labels;
  /** Update: the id of the rollout that started it, and the patch release to take where the spec names only a minor version. */
  rollout?: string;
  patch?: string;
}

/** A stage as users see it. */
export interface StepRecord {
  name: string;
  status: OperationStatus;
  startedAt: string;
  endedAt?: string;
  waitingFor?: string;
}

/** One resource or check within an operation. Numbers are seconds on the operation's clock. */
export interface TaskRecord {
  label: string;
  /** The name of the stage that polled it last. */
  stage: string;
  /** The keys of the tasks that it waited for. */
  after: string[];
  startedAt: number;
  endedAt?: number;
  /** How often it was polled, and when last. */
  looks: number;
  lookedAt?: number;
  /** It is waiting, and a poll has run to its end without an error from AWS. */
  answered?: boolean;
  /** When a long task last finished a part of its work. Its deadline counts from then. */
  progressAt?: number;
  /** Set if the task asked for a time. */
  nextLookAt?: number;
  error?: Cause;
  /** Set in place of `error` when a rollback takes over: how the task had ended by then. */
  beforeRollback?: OperationStatus;
  waitingFor?: string;
  /** What the task noted for its next poll. */
  memo?: object;
}

export interface Clock {
  seconds: number;
  readAt: string;
  /** The wait that was asked for then. */
  wait: number;
}

/** All that a stage writes to its operation, apart from its tasks. Stages that run side by side share nothing. */
export interface StageRecord {
  step: StepRecord;
  notes: string[];
  clock: Clock;
  /** In this execution. */
  invocations: number;
}

export interface Execution {
  arn: string;
  workflow: Workflow;
  startedAt: string;
  status?: string;
  endedAt?: string;
}

export interface OperationRecord {
  schemaVersion: number;
  /** Sorts by time. */
  id: string;
  cluster: string;
  clusterId: string;
  kind: OperationKind;
  status: OperationStatus;
  options: OperationOptions;
  requestedBy: Caller;
  /** Why Slipway itself started it. */
  reason?: string;
  lease: number;
  /** The cluster's phase before it. */
  phaseBefore?: Phase;
  /** An update's spec. It becomes the cluster's only once it has passed preflight. */
  spec?: Cluster['spec'];
  /** It has passed its checks, and may have changed the cluster. */
  committed?: boolean;
  startedAt: string;
  endedAt?: string;
  executions: Execution[];
  steps: StepRecord[];
  tasks: Record<string, TaskRecord>;
  clock: Clock;
  /** By name, for the running execution. A read merges them into `steps`, `notes` and `clock`. */
  stages?: Record<string, StageRecord>;
  /** For the user: warnings, a record to make, what a delete kept. */
  notes: string[];
  error?: Cause;
}

/** Of a rollout, and of each cluster in it. */
export const ROLLOUT_STATUSES = ['running', 'succeeded', 'halted', 'cancelled'] as const;
export const TURN_STATUSES = [
  'waiting',
  'running',
  'succeeded',
  'current',
  'failed',
  'invalid',
  'stopped',
  'busy',
  'deleted',
] as const;
