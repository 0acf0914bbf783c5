// A model of what a cluster's etcd holds, and of what its API would say about nodes.

import { EventEmitter } from 'node:events';
import { textOf } from '../../../lib/agent/backup/left-out';
import type { Peer } from '../../../lib/agent/etcd/records';
import type { Sighting } from '../../../lib/agent/stream/machine';
import type { Addon } from '../../../lib/protocol/commands';
import type { MachineConfig, MachineRole } from '../../../lib/protocol/machine-config';
import type { JoinInfo, MemberStatus, NodeStatus } from '../../../lib/protocol/reports';

export interface ModelledNode {
  role: MachineRole;
  group: string;
  version: string;
  unschedulable: boolean;
}

/** What a snapshot keeps. */
export interface Contents {
  /** By instance id, which is also a node's name. */
  nodes: Record<string, ModelledNode>;
  /** By set. */
  addons: Record<string, Addon[]>;
  /** What tests have written. */
  data: Record<string, string>;
  /** The EBS volumes that have a persistent volume. */
  volumeIds: string[];
  revision: number;
}

export function emptyContents(): Contents {
  return { nodes: {}, addons: {}, data: {}, volumeIds: [], revision: 1 };
}

/** One generation of a cluster. Its members' volumes point to it, so it lasts as long as one of them does. */
export class ModelledCluster {
  /** The addresses of etcd's voting members, by name. */
  readonly voters: Map<string, string>;
  /** The first members whose etcd has yet to start, and how many have begun to. */
  readonly neverRan: Set<string>;
  seatsTaken = 0;
  /** The members whose etcd runs. */
  readonly running = new Set<string>();
  /** The instances whose kubelet reports to this generation. */
  readonly reporting = new Set<string>();
  /** When a kubelet that hangs last reported, by its instance's id. */
  private readonly hungSince = new Map<string, string>();
  /** The member that holds the membership lock. */
  joining?: string;
  /** Workers that look for the join token at the same time share one read. */
  joinInfoRead?: Promise<JoinInfo | undefined>;
  /** Every write of data, and what members have told each other. It is never compacted. */
  readonly log: Omit<Sighting, 'wasMissed'>[] = [];
  /** `looked-at` wakes the members' watches. */
  readonly events = new EventEmitter().setMaxListeners(0);
  private readonly firstData: Contents['data'];

  constructor(
    readonly generation: number,
    readonly contents: Contents = emptyContents(),
    firstMembers: Peer[] = [],
  ) {
    this.voters = new Map(firstMembers.map(({ name, address }) => [name, address]));
    this.neverRan = new Set(this.voters.keys());
    this.firstData = contents.data;
  }

  /** Gives the new revision. */
  record(entry: Pick<Sighting, 'changes' | 'told'>): number {
    const revision = ++this.contents.revision;
    this.log.push({ revision, ...entry });
    this.events.emit('looked-at');
    return revision;
  }

  write(key: string, value: string): number {
    const base64 = (text: string): string => Buffer.from(text).toString('base64');
    this.contents.data = { ...this.contents.data, [key]: value };
    return this.record({ changes: [{ key: base64(key), value: base64(value) }] });
  }

  dataAt(revision: number): Contents['data'] {
    const changes = this.log.filter((entry) => entry.revision <= revision).flatMap((entry) => entry.changes);
    return {
      ...this.firstData,
      ...Object.fromEntries(changes.map(({ key, value = '' }) => [textOf(key), textOf(value)])),
    };
  }

  hasQuorum(): boolean {
    return [...this.voters.keys()].filter((name) => this.running.has(name)).length > this.voters.size / 2;
  }

  register(instanceId: string, config: MachineConfig): void {
    const { role, group } = config;
    this.contents.nodes[instanceId] = { role, group, version: config.cluster.kubernetesVersion, unschedulable: false };
    this.reporting.add(instanceId);
    this.contents.revision++;
  }

  /** A real node is called unready some 50 s after its kubelet hangs. A modelled one is at once. */
  setKubeletHung(instanceId: string, hung: boolean): void {
    if (hung && this.reporting.delete(instanceId)) this.hungSince.set(instanceId, new Date().toISOString());
    if (hung || !(instanceId in this.contents.nodes)) return;
    this.hungSince.delete(instanceId);
    this.reporting.add(instanceId);
  }

  /** After a restore, removes what the snapshot remembers of machines that have gone. */
  forgetSilentNodes(): void {
    for (const instanceId of Object.keys(this.contents.nodes)) {
      if (!this.reporting.has(instanceId)) delete this.contents.nodes[instanceId];
    }
  }

  etcd(): NonNullable<MemberStatus['etcd']> {
    // Without a majority etcd does not even list its members.
    if (!this.hasQuorum()) return { quorum: false, members: [] };
    const members = [...this.voters.keys()].map((name) => ({
      name,
      healthy: this.running.has(name),
      learner: false,
    }));
    return { quorum: true, members };
  }

  nodes(): NodeStatus[] {
    const network = this.hasAddon(/cilium|calico|tigera|flannel/);
    const uninitialized = !this.hasAddon(/cloud-controller/);
    return Object.entries(this.contents.nodes).map(([instanceId, node]) => {
      const reports = this.reporting.has(instanceId);
      const trouble = reports ? 'cni plugin not initialized' : 'Kubelet stopped posting node status.';
      return {
        name: instanceId,
        instanceId,
        role: node.role,
        ready: reports && network,
        reason: reports && network ? undefined : `${trouble} (modelled)`,
        unreadySince: this.hungSince.get(instanceId),
        lacksOnlyNetwork: reports && !network,
        uninitialized,
        unschedulable: node.unschedulable,
        kubeletVersion: `v${node.version}`,
      };
    });
  }

  private hasAddon(pattern: RegExp): boolean {
    const addons = Object.values(this.contents.addons).flat();
    return addons.some(({ name, source }) => pattern.test(source.kind === 'chart' ? `${name} ${source.name}` : name));
  }
}
