// What machines tell the workflows, and each other. Times are ISO 8601 in UTC.

import type { Cause } from '../failure';
import type { Component, Revisions } from './component-settings';
import type { EtcdStatus } from './etcd-space';
import type { MachineRole } from './machine-config';

export interface BootReport {
  formatVersion: 1;
  instanceId: string;
  role: MachineRole;
  group: string;
  /** `done` on a member means that it votes in etcd and its API server is ready; on a worker, that it has joined. */
  status: 'running' | 'done' | 'failed';
  /** In order; the last is the current one. */
  phases: { name: string; startedAt: string; endedAt?: string }[];
  waitingFor?: string;
  error?: Cause;
  /** In which a member boots, once it knows. The first release's agent does not say. */
  generation?: number;
  /** Of the settings with which a member last tried its API server. */
  settings?: Revisions;
  /** With which a member began this try. The next one takes the spec's, if that is larger. */
  etcdQuotaMiB?: number;
  /** Of the image of etcd that a member runs, so that the workflows can stage it. */
  etcdTag?: string;
  updatedAt: string;
}

export interface NodeStatus {
  name: string;
  /** From the node's provider id. */
  instanceId?: string;
  role: MachineRole;
  ready: boolean;
  /** The Ready condition's message, when it is not true. */
  reason?: string;
  /** When that condition last changed, if it is not true. The first release's agent does not say. */
  unreadySince?: string;
  /** Its kubelet reports, and nothing is wrong but the lack of a network plugin. */
  lacksOnlyNetwork: boolean;
  /** The cloud controller has not yet removed its start-up taint. */
  uninitialized: boolean;
  unschedulable: boolean;
  kubeletVersion: string;
}

export interface ComponentStatus {
  name: Component;
  healthy: boolean;
  /** Completes "it …", and quotes the component where it has exited. */
  problem?: string;
  /** It gives up soon after each start, and not because another component is away. */
  keepsExiting?: boolean;
}

/** How far a member knows the stream of changes to have come. */
export interface StreamPosition {
  generation: number;
  /** No change that was made by the time `until`, and is worth a piece, is later than this. */
  revision: number;
  until: string;
  /** Why this member could not store a piece, and why it could not copy one. */
  problem?: string;
  copyProblem?: string;
}

export interface StreamStatus {
  /** The age of the oldest change that the bucket may lack. */
  behindSeconds: number;
  position?: StreamPosition;
}

/** An API that Kubernetes is going to remove, and that a member's API server has been asked for. */
export interface DeprecatedApi {
  /** Such as `networking.k8s.io/v1beta1 ipaddresses`. */
  name: string;
  /** The minor version that no longer has it. */
  removedIn: string;
  /** The first reading after its last request. */
  lastUsedAt: string;
  /** Counted by the API server's process. */
  requests: number;
}

/** What in the cluster's use may stand in the way of an upgrade. */
export interface Usage {
  readAt: string;
  /** When that process started, in seconds since 1970. */
  processStart?: number;
  deprecatedApis: DeprecatedApi[];
  /** `namespace/name` of disruption budgets that allow no eviction. */
  blockingBudgets: string[];
}

/** What one member sees. Published every minute, at the end of its boot, and by the `status` command. */
export interface MemberStatus {
  formatVersion: 1;
  member: string;
  instanceId: string;
  generation: number;
  /** When the member began to read this status. */
  takenAt: string;
  apiReady: boolean;
  /** This member's own. The first release's agent does not say. */
  components?: ComponentStatus[];
  /** Of the settings that they run with. Absent likewise. */
  settings?: Revisions;
  /** Absent if they could not be listed; `problems` then says why. */
  nodes?: NodeStatus[];
  etcd?: EtcdStatus;
  /** Workloads of the system's own add-ons that lack ready pods. */
  unreadyWorkloads?: { name: string; message: string }[];
  certificates: { name: string; expiresAt: string }[];
  joinTokenExpiresAt?: string;
  /** Why this member's audit log is not being shipped. */
  auditProblem?: string;
  /** Absent unless the settings ask for the stream of changes. */
  stream?: StreamStatus;
  /** Read less often than the rest, and handed on from the member's earlier machines. An older agent gives none. */
  usage?: Usage;
  /** The newest backup in the bucket, whichever member took it. */
  newestBackup?: { id: string; takenAt: string };
  /** Checks that could not be made. */
  problems: string[];
}

export interface JoinInfo {
  formatVersion: 1;
  generation: number;
  token: string;
  expiresAt: string;
  /** `sha256:…`, as kubeadm wants it. */
  caCertHash: string;
  /** Members sign a worker's certificates on its proof. The first release's do not. */
  signsNodes?: boolean;
  /** The token gets no certificate without that proof. */
  needsProof?: boolean;
  /** Members' addresses, then the internal load balancer if there is one. */
  endpoints: string[];
}

export interface BackupManifest {
  formatVersion: 1;
  id: string;
  clusterId: string;
  clusterName: string;
  takenAt: string;
  /** Size and hash of the stored, compressed snapshot. */
  bytes: number;
  sha256: string;
  revision: number;
  totalKeys: number;
  kubernetesVersion: string;
  etcdVersion: string;
  /** What the database needs once restored: measured if a drill had to shrink it, and otherwise what was in use. */
  dataBytes?: number;
  /** etcd's alarms at the time. The first release's agent gives neither this nor `dataBytes`. */
  alarms?: string[];
  /** Absent if the first release's agent took it, or another cluster. No changes lead on from such a backup. */
  chain?: {
    generation: number;
    /** It holds no change that was made later. */
    savedAt: string;
    /** The stream was on. */
    streamed: boolean;
    /** How far it had come. Unlike a status, this outlasts the cluster, and is in its copies. */
    position?: StreamPosition;
  };
  /** A restored cluster must keep these. */
  podCidr: string;
  serviceCidr: string;
}

/** Marks a cluster's folder of backups. */
export interface BackupStore {
  formatVersion: 1;
  clusterId: string;
  clusterName: string;
  /** Set when the cluster is deleted. After it, the sweep removes the folder. */
  keepUntil?: string;
}

export interface DrillReport {
  formatVersion: 1;
  backupId: string;
  ranAt: string;
  seconds: number;
  ok: boolean;
  keysRead?: number;
  /** The changes since the backup were replayed, and gave what the live etcd held at this revision. */
  replayed?: { changes: number; revision: number; keysCompared: number };
  error?: Cause;
}
