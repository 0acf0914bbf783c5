import type { MachineContext } from '../../../lib/agent/base/context';
import type { WayOut } from '../../../lib/agent/base/host';
import type { VolumeLabel } from '../../../lib/agent/etcd/machine';
import type { Leaving } from '../../../lib/agent/member/fence';
import type { ComponentSettings } from '../../../lib/protocol/component-settings';
import type { StreamPosition } from '../../../lib/protocol/reports';
import type { RuleContext } from '../../endpoint/rule';
import type { MachineFaults } from '../faults';
import type { Instance } from '../instances';
import type { ModelledCluster } from './cluster';

export interface ModelledVolume {
  label?: VolumeLabel;
  data?: ModelledCluster;
}

/** What all modelled machines share. */
export interface World {
  context: RuleContext;
  faults: MachineFaults;
  /** The etcd volumes that a member has mounted, by id. */
  volumes: Map<string, ModelledVolume>;
  /** The newest generation of each cluster that has started, by the cluster's id. */
  clusters: Map<string, ModelledCluster>;
  /** The etcd of each attempt at founding a generation, by the attempt's id. */
  attempts: Map<string, ModelledCluster>;
  /** The members that run, of all clusters. */
  members: Set<Self>;
  /** Every volume that has had a persistent volume. */
  claimed: Set<string>;
  /** By the cluster's id, how often its members have done something that another may be waiting for. */
  changes: Map<string, number>;
}

export interface StreamJob {
  /** In milliseconds since 1970. */
  since: number;
  position?: StreamPosition;
}

/** One modelled machine, as its boot and its verbs see it. */
export interface Self extends MachineContext {
  world: World;
  instance: Instance;
  wayOut: WayOut;
  /** In milliseconds since 1970. */
  bootedAt: number;
  /** Aborted when the instance ends. */
  power: AbortSignal;
  /** How far a member's boot has come. */
  reached: 'nothing' | 'credentials' | 'api-server';
  /** Its boot has ended, and no other has begun. */
  booted: boolean;
  /** Starts another boot, unless one is running. */
  bootAgain(): void;
  /** A restore or a roll has stopped its API server. */
  fenced: boolean;
  leaving?: Leaving;
  /** Its API server was started with a shutdown delay. */
  hasShutdownDelay?: boolean;
  /** Its API server is in that delay: it serves, and fails its health check. */
  shuttingDown?: boolean;
  /** What its components run with, once its API server has started. */
  settings?: ComponentSettings;
  /** Its API server is down for a change of them. */
  restarting?: boolean;
  /** The etcd volume, once it is mounted. */
  volume?: ModelledVolume;
  /** Set while its etcd runs. */
  cluster?: ModelledCluster;
  /** Set while it streams changes. */
  stream?: StreamJob;
}

/** The etcd behind this member's API server, if that is ready. */
export function served({ reached, fenced, restarting, cluster }: Self): ModelledCluster | undefined {
  return reached === 'api-server' && !fenced && !restarting && cluster?.hasQuorum() ? cluster : undefined;
}

export const isReady = (self: Self): boolean => served(self) !== undefined && !self.shuttingDown;

/** The etcd that a client of the API reaches. If two generations serve it is the older, which is the worse case. */
export function servingCluster({ members }: World, clusterId: string): ModelledCluster | undefined {
  return [...members]
    .flatMap((member) => (member.config.cluster.id === clusterId && served(member)) || [])
    .sort((a, b) => a.generation - b.generation)[0];
}

/** Makes the cluster's waiting members look again. */
export function announce({ world: { changes }, config }: Self): void {
  changes.set(config.cluster.id, (changes.get(config.cluster.id) ?? 0) + 1);
}

export function hasOlderAgent({ world, config, instance }: Self): boolean {
  return world.faults.on('older-agent', { group: config.group, instanceId: instance.id }).length > 0;
}

export function now(): string {
  return new Date().toISOString();
}
