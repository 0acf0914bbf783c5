// A modelled member's etcd and volume. Whether it resumes, founds, restores or joins is the agent's own decision.

import { PATIENCE_SECONDS } from '../../../lib/agent/boot/etcd-tools';
import type { EtcdMachine } from '../../../lib/agent/etcd/machine';
import { peerWithQuorum } from '../../../lib/agent/etcd/quorum';
import type { Attempt } from '../../../lib/agent/etcd/records';
import type { RestoreSource } from '../../../lib/protocol/machine-config';
import { readSnapshot } from './backups';
import { replayOnto } from './changes';
import { ModelledCluster } from './cluster';
import type { Progress } from './progress';
import { announce, type ModelledVolume, type Self } from './world';

/** The agent's, in modelled time, but never so short that a busy computer uses it up. */
const patienceSeconds = ({ world }: Self): number => Math.max(20, PATIENCE_SECONDS / world.context.clock.scale);

function etcdAt({ world, config }: Self, address: string): ModelledCluster | undefined {
  const members = [...world.members].filter((member) => member.config.cluster.id === config.cluster.id);
  return members.find(({ identity }) => identity.address === address)?.cluster;
}

function start(self: Self, volume: ModelledVolume, cluster: ModelledCluster): void {
  volume.data = cluster;
  // etcd exits if it finds that it has been removed.
  if (!cluster.voters.has(self.config.group)) return;
  cluster.running.add(self.config.group);
  cluster.neverRan.delete(self.config.group);
  self.cluster = cluster;
  announce(self);
}

export function stopEtcd(self: Self): void {
  self.cluster?.running.delete(self.config.group);
  self.cluster = undefined;
  announce(self);
}

async function found(
  self: Self,
  progress: Progress,
  generation: number,
  attempt: Attempt,
  source?: RestoreSource,
): Promise<ModelledCluster> {
  const { attempts } = self.world;
  const contents = source && (await readSnapshot(self, source.backupId));
  if (contents && source.replay) await replayOnto(self, contents, source.backupId, source.replay);
  const cluster = attempts.get(attempt.id) ?? new ModelledCluster(generation, contents, attempt.members);
  attempts.set(attempt.id, cluster);
  // Drawn by the turn and not by the member, so that a race between members does not change the times.
  await progress.spend('kubeadmInit', `member ${++cluster.seatsTaken}`);
  return cluster;
}

/** For a member that has its vote. The snapshot's workers that still run report to it: a kubelet does not register twice. */
export function becomeNewest({ world, config, cluster }: Self): void {
  const older = world.clusters.get(config.cluster.id);
  if (!cluster || cluster === older || cluster.generation < (older?.generation ?? 0)) return;
  for (const [instanceId, { role }] of Object.entries(cluster.contents.nodes)) {
    if (role === 'worker' && older?.reporting.has(instanceId)) cluster.reporting.add(instanceId);
  }
  world.clusters.set(config.cluster.id, cluster);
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
  // A member with a blank volume is removed before it joins again, and so are first members that have not come.
  for (const name of [config.group, ...cluster.neverRan]) cluster.voters.delete(name);
  cluster.neverRan.clear();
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
    patienceSeconds: patienceSeconds(self),
    readLabel: async () => volume.label,
    async writeLabel(label) {
      self.power.throwIfAborted();
      volume.label = label;
    },
    holdsData: async () => volume.data !== undefined,
    async setDataAside() {
      if (self.cluster) await progress.spend('componentStop', `${self.config.group} etcd`);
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
    found: async (generation, attempt, source) =>
      start(self, volume, await found(self, progress, generation, attempt, source)),
    requireNoExits: async () => {},
    join: (generation) => join(self, progress, volume, generation),
    dropStaleLeases: async () => {},
  };
}
