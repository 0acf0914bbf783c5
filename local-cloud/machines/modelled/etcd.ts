// A modelled member's etcd and volume. Whether it resumes, founds, restores or joins is the agent's own decision.
import type { EtcdMachine } from '../../../lib/agent/etcd/machine';
import { peerWithQuorum } from '../../../lib/agent/etcd/quorum';
import { readSnapshot } from './backups';
import { ModelledCluster } from './cluster';
import type { Progress } from './progress';
import { announce, type ModelledVolume, type Self } from './world';

function etcdAt({ world, config }: Self, address: string): ModelledCluster | undefined {
  const members = [...world.members].filter((member) => member.config.cluster.id === config.cluster.id);
  return members.find(({ identity }) => identity.address === address)?.cluster;
}

function start(self: Self, volume: ModelledVolume, cluster: ModelledCluster): void {
  volume.data = cluster;
  cluster.running.add(self.config.group);
  self.cluster = cluster;
  announce(self);
}

export function stopEtcd(self: Self): void {
  self.cluster?.running.delete(self.config.group);
  self.cluster = undefined;
  announce(self);
}

async function found(self: Self, progress: Progress, generation: number, backupId?: string): Promise<ModelledCluster> {
  const { world, config, identity } = self;
  const contents = backupId ? await readSnapshot(self, backupId) : undefined;
  // Drawn by the turn and not by the member, so that a race between members does not change the times.
  await progress.spend('kubeadmInit', 'member 1');
  const cluster = new ModelledCluster(generation, contents);
  cluster.voters.set(config.group, identity.address);
  // The snapshot's workers that still run report to it. A kubelet does not register a second time.
  const older = world.clusters.get(config.cluster.id);
  for (const [instanceId, { role }] of Object.entries(cluster.contents.nodes)) {
    if (role === 'worker' && older?.reporting.has(instanceId)) cluster.reporting.add(instanceId);
  }
  world.clusters.set(config.cluster.id, cluster);
  return cluster;
}

/**
 * Members take turns in memory, where the agent has a lock in the bucket that runs out by the wall clock. As there, a
 * turn ends once the member votes, and its other components start while the next member joins.
 */
async function join(self: Self, progress: Progress, volume: ModelledVolume, generation: number): Promise<void> {
  const { world, config, identity } = self;
  const cluster = await progress.wait('its turn to join etcd', async () => {
    const newest = world.clusters.get(config.cluster.id);
    if (newest?.generation !== generation || !newest.hasQuorum()) {
      // This fails the boot if the majority has been lost meanwhile.
      await peerWithQuorum(etcdMachineOf(self, progress, volume), generation);
      return false;
    }
    if (newest.joining || self.power.aborted) return false;
    newest.joining = config.group;
    return newest;
  });
  // A member with a blank volume is removed before it joins again.
  cluster.voters.delete(config.group);
  const turn = `member ${cluster.voters.size + 1}`;
  await progress.spend('etcdJoin', turn);
  cluster.voters.set(config.group, identity.address);
  cluster.joining = undefined;
  start(self, volume, cluster);
  await progress.spend('controlPlaneJoin', turn, 'etcdJoin');
}

export function etcdMachineOf(self: Self, progress: Progress, volume: ModelledVolume): EtcdMachine {
  return {
    ...self,
    wait: (what, _seconds, check) => progress.wait(what, check),
    readLabel: async () => volume.label,
    async writeLabel(label) {
      self.power.throwIfAborted();
      volume.label = label;
    },
    holdsData: async () => volume.data !== undefined,
    async setDataAside() {
      self.power.throwIfAborted();
      stopEtcd(self);
      volume.data = undefined;
    },
    serverAt: (address) => ({
      hasQuorum: async () => etcdAt(self, address)?.hasQuorum() ?? false,
      async members() {
        const cluster = etcdAt(self, address);
        if (!cluster) throw new Error(`${address}: connection refused (modelled)`);
        return [...cluster.voters.values()].map((address) => ({ address, learner: false }));
      },
    }),
    runsEtcd: async (address) => etcdAt(self, address) !== undefined,
    async resume() {
      await progress.spend('controlPlaneJoin');
      if (volume.data) start(self, volume, volume.data);
    },
    found: async (generation, backupId) => start(self, volume, await found(self, progress, generation, backupId)),
    join: (generation) => join(self, progress, volume, generation),
    dropStaleLeases: async () => {},
  };
}
