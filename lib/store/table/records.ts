// The items of the table. Times are ISO 8601 in UTC.
import type { Cause } from '../../failure';
import type { Cluster } from '../../spec/schema';
import type { Workflow } from '../../stack-settings';
import type { Remains } from './remains';

export const SCHEMA_VERSION = 1;

export type Phase = 'creating' | 'ready' | 'degraded' | 'updating' | 'failed' | 'deleting' | 'deleted';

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
  /** Absent with `provider: none`; `zoneId` is absent with `external`. */
  dns?: { name: string; zoneId?: string; private?: boolean };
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
  agentSha256: string;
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

export interface Validation {
  valid: boolean;
  checkedAt: string;
  instanceGroups: { name: string; role: string; machineType: string; min: number; max: number; subnets: string[] }[];
  nodes: { name: string; role: string; ready: boolean; instanceId?: string; group?: string }[];
  failures: ValidationFailure[];
  /** Worth knowing, but the cluster is still valid. */
  warnings: ValidationFailure[];
  newestBackupAt?: string;
}

export interface ClusterRecord extends Remains {
  schemaVersion: number;
  name: string;
  id: string;
  phase: Phase;
  /** The spec that was last accepted, with its defaults and the stack's region and version filled in. */
  spec: Cluster['spec'];
  resolved?: Resolved;
  /** Estimated by the last operation that applied the spec. It is `complete` if every item had a price. */
  cost?: { monthlyUsd: number; complete: boolean; notes: string[] };
  /** By resource key. */
  state: Record<string, ResourceState>;
  /** See `ControlPlaneSettings`. */
  generation: number;
  restoreFrom?: { backupId: string };
  /** A restore has begun to stop the members, and has not raised the generation. Their data is untouched. */
  stoppedForRestore?: boolean;
  /** The backup that its create was asked to start from, until that has been checked and copied. */
  seedBackup?: string;
  createdAt: string;
  createdBy: Caller;
  /** When it first was ready. */
  readyAt?: string;
  /** The versions of Kubernetes that its nodes were last seen to run, oldest first. */
  runningVersions?: string[];
  /** The last operation that passed its checks, and so may have changed the cluster. */
  changedBy?: { id: string; kind: OperationKind };
  /** Its `ttl` was given beside the spec, and so stays when a later spec has none. */
  ttlFromRequest?: boolean;
  /** Rises with each operation, also across clusters of one name. */
  leaseNumber: number;
  /** The operation that holds the lease. */
  leaseHolder?: string;
  /** A step of this operation may be running until then, even if the operation has ended. */
  busy?: { operationId: string; execution: number; until: string };
  /** Set once a delete has begun. From then on, only another delete is accepted. */
  doomed?: boolean;
  /** The last result, without its node table. */
  validation?: Pick<Validation, 'valid' | 'checkedAt' | 'failures' | 'warnings'> & {
    driftCheckedAt?: string;
    newestBackupAt?: string;
  };
}

export const OPERATION_KINDS = ['create', 'update', 'repair', 'roll', 'delete', 'restore', 'drill'] as const;
export type OperationKind = (typeof OPERATION_KINDS)[number];
export type OperationStatus = 'running' | 'succeeded' | 'failed' | 'cancelled';

export interface OperationOptions {
  /** Delete: keep nothing. */
  purge?: boolean;
  /** Restore, drill and create: a backup's id, or an `s3://` URL of its folder. */
  backup?: string;
  /** Roll: only this group, or only this node. */
  group?: string;
  node?: string;
  updateImage?: boolean;
  force?: boolean;
  /** Create and update: becomes the cluster's `ttlFromRequest`, with the spec. */
  ttlFromRequest?: boolean;
}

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
  /** The name of its step. */
  stage: string;
  /** The keys of the tasks that it waited for. */
  after: string[];
  startedAt: number;
  endedAt?: number;
  looks: number;
  lookedAt?: number;
  /** It is waiting, and a look has run to its end without an error from AWS. */
  answered?: boolean;
  /** When a long task last finished a part of its work. Its deadline counts from then. */
  progressAt?: number;
  /** Set if the task asked for a time. */
  nextLookAt?: number;
  error?: Cause;
  /** Set in place of `error` when a rollback takes over: how the task had ended by then. */
  beforeRollback?: OperationStatus;
  waitingFor?: string;
  /** What the task noted for its next look. */
  memo?: Record<string, unknown>;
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
  lease: number;
  /** The cluster's phase before it. */
  phaseBefore?: Phase;
  /** An update's spec. It becomes the cluster's only once it has passed preflight. */
  spec?: Cluster['spec'];
  /** It has passed its checks, and may have changed the cluster. */
  committed?: boolean;
  startedAt: string;
  endedAt?: string;
  executions: { arn: string; workflow: Workflow; startedAt: string; status?: string; endedAt?: string }[];
  steps: StepRecord[];
  tasks: Record<string, TaskRecord>;
  clock: { seconds: number; readAt: string; wait: number };
  /** For the user: warnings, a record to make, what a delete kept. */
  notes: string[];
  error?: Cause;
}
