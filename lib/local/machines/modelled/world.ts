import type { Bucket } from '../../../store/bucket/bucket';
import type { ControlPlaneSettings, MachineConfig } from '../../../store/bucket/machine-config';
import type { RuleContext } from '../../endpoint/rule';
import type { MachineFaults } from '../faults';
import type { Instance } from '../instances';
import type { ModelledCluster } from './cluster';

/** What all modelled machines share. */
export interface World {
  context: RuleContext;
  faults: MachineFaults;
  /** The data on each etcd volume, by the volume's id. A blank volume has no entry. */
  volumes: Map<string, ModelledCluster>;
  /** The newest generation of each cluster that has started, by the cluster's id. */
  clusters: Map<string, ModelledCluster>;
  /** The members that run, of all clusters. */
  members: Set<Self>;
  /** Every volume that has had a persistent volume. */
  claimed: Set<string>;
}

/** One modelled machine, as its boot and its verbs see it. */
export interface Self {
  world: World;
  instance: Instance;
  config: MachineConfig;
  bucket: Bucket;
  /** In milliseconds since 1970. */
  bootedAt: number;
  /** Aborted when the instance ends. */
  power: AbortSignal;
  /** Set once it has joined. */
  cluster?: ModelledCluster;
  settings(): Promise<ControlPlaneSettings>;
}

/** The etcd that a client of the API reaches. If two generations serve it is the older, which is the worse case. */
export function servingCluster({ members }: World, clusterId: string): ModelledCluster | undefined {
  return [...members]
    .flatMap(({ config, cluster }) => (config.cluster.id === clusterId && cluster?.hasQuorum() ? [cluster] : []))
    .sort((a, b) => a.generation - b.generation)[0];
}

export function now(): string {
  return new Date().toISOString();
}
