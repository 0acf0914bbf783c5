// What the workflows tell machines.

import type { ClusterSpec, MachineFields } from '../spec/schema';
import type { CompanyNetwork } from './company-network';
import type { Rotation } from './rotation';

export type MachineRole = 'control-plane' | 'worker';

/** The API server's port, on members and on the load balancer. */
export const API_PORT = 6443;
/** The name under which a member's etcd volume is attached. */
export const ETCD_DEVICE = '/dev/sdf';

/** All that user data says: enough to find the agent and its configuration. */
export interface MachineSeed extends Omit<CompanyNetwork, 'registries'> {
  clusterId: string;
  region: string;
  bucket: string;
  agentKey: string;
  agentSha256: string;
  configKey: string;
  configSha256: string;
  mirror?: string;
}

export interface Member {
  /** `control-plane-1` and so on: the name of its group, and of its etcd member. */
  name: string;
  zone: string;
  /** The private address of its network interface. */
  address: string;
  etcdVolumeId: string;
}

/** Stored under its own hash, so a change of it is a new launch template version, and replaces the group's machines. */
export interface MachineConfig {
  formatVersion: 1;
  cluster: {
    id: string;
    name: string;
    partition: string;
    accountId: string;
    region: string;
    /** Exact, with no leading v. */
    kubernetesVersion: string;
    podCidr: string;
    serviceCidr: string;
    cni: ClusterSpec['network']['cni'];
    mirror?: string;
    ecrPull: boolean;
    registries?: CompanyNetwork['registries'];
  };
  role: MachineRole;
  group: string;
  labels: Record<string, string>;
  /** As `key=value:Effect`. */
  taints: string[];
  kubeletExtraArgs: Record<string, string>;
  /** Each has `content`: an upload is filled in, in base64 if it is not text. */
  files: (MachineFields['files'][number] & { encoding?: 'base64' })[];
  userData: MachineFields['userData'];
  /** Each with the device name that its launch template gives it. */
  volumes: (MachineFields['volumes'][number] & { device: string })[];
  /** On workers only: the id of the last rotation of keys that replaced them. */
  rotation?: string;
  /** On members only. */
  controlPlane?: {
    member: Member;
    issuerUrl: string;
    // The rest is only for an agent that cannot change settings in place. See `SettingValues`.
    certSans?: string[];
    oidc?: ClusterSpec['api']['oidc'];
    extraArgs?: Record<string, string>;
    auditPolicy?: string;
  };
}

/** Changes that take a backup on to a later moment. */
export interface Replay {
  /** Of checked copies of their pieces, in the stack's bucket. */
  folder: string;
  /** The last one to replay. */
  revision: number;
  at: string;
}

/** What a generation starts from. */
export interface RestoreSource {
  /** Under this cluster's own prefix. */
  backupId: string;
  /** The members were stopped before the generation was raised, so that is never taken back. */
  final?: boolean;
  replay?: Replay;
  /** etcd goes on from no less than this, which is above any revision that an earlier generation has shown a client. */
  revision?: number;
}

/** It rises by 100,000 a second, which is faster than any etcd's. So revisions never go back, whichever backup is restored. */
export const revisionByClock = (): number => Date.now() * 100;

/** What members read afresh each time, so that it changes without replacing them. */
export interface ControlPlaneSettings {
  formatVersion: 1;
  members: Member[];
  /** The DNS name of the internal load balancer, if there is one. */
  internalLoadBalancer?: string;
  keyArn: string;
  /** Starts at 1, and each restore raises it. An etcd volume of an older generation never starts. */
  generation: number;
  /** The newest generation that a workflow has seen serve. It is never founded again. */
  startedGeneration?: number;
  restoreFrom?: RestoreSource;
  /** A restore is about to raise the generation. No API server runs meanwhile, and no member goes on with a boot. */
  stoppedForRestore?: boolean;
  /** Absent when backups are off. */
  backup?: {
    everySeconds: number;
    keepSeconds: number;
    drillEverySeconds: number;
    copyTo?: string;
    /** Absent unless it is on, and the cluster's agent can stream. */
    continuous?: true;
  };
}

export interface KeyPair {
  /** PEM. */
  certificate: string;
  /** PEM. */
  key: string;
}

export interface ClusterKeys {
  ca: KeyPair;
  etcdCa: KeyPair;
  frontProxyCa: KeyPair;
  serviceAccount: { publicKey: string; key: string };
  /** The API server trusts client certificates of this CA too. */
  userCaCertificate: string;
  /** 32 bytes in base64, which encrypt Secrets in etcd. */
  secretsKey: string;
  /** Each value in etcd names its key. Default: `key1`. */
  secretsKeyName?: string;
}

export interface SecretsKey {
  name: string;
  secret: string;
}

/** The cluster's secrets. Always written with the stack's KMS key. During a rotation, the inherited fields are the old keys. */
export interface Pki extends ClusterKeys {
  formatVersion: 1;
  rotation?: Rotation & { next: Partial<ClusterKeys> };
  /** What it takes to know and to open a backup from before a rotation. None of it is in force. */
  retired?: {
    /** The id of the last rotation. */
    by: string;
    keysSha256: string[];
    secretsKeys: SecretsKey[];
  };
}

/** The number of the newest operation's lease. Members refuse commands that carry a lower one. */
export interface LeaseMark {
  number: number;
  /** Set from an operation's first command to its end. Members do not defragment by themselves meanwhile. */
  runningSince?: string;
}
