// How a modelled machine comes to be part of its cluster.

import { readSettings } from '../../../lib/agent/base/stored';
import { configureOnce } from '../../../lib/agent/etcd/configure';
import { claimVolume } from '../../../lib/agent/etcd/label';
import { startEtcd } from '../../../lib/agent/etcd/start';
import { isError } from '../../../lib/aws/errors';
import { keys } from '../../../lib/protocol/layout';
import type { Member } from '../../../lib/protocol/machine-config';
import type { JoinInfo } from '../../../lib/protocol/reports';
import type { ModelledCluster } from './cluster';
import { etcdMachineOf } from './etcd';
import type { Progress } from './progress';
import { publishStatus } from './status';
import { announce, type Self, served } from './world';

async function attach({ world, instance }: Self, VolumeId: string): Promise<boolean> {
  const { ec2 } = world.context.aws;
  try {
    const [volume] = (await ec2.describeVolumes({ VolumeIds: [VolumeId] })).Volumes ?? [];
    if (volume?.State !== 'available') return false;
    await ec2.attachVolume({ VolumeId, InstanceId: instance.id, Device: '/dev/sdf' });
    return true;
  } catch (error) {
    if (isError(error, 'VolumeInUse', 'IncorrectState', 'InvalidVolume.NotFound')) return false;
    throw error;
  }
}

async function register(self: Self, progress: Progress, cluster: ModelledCluster): Promise<void> {
  const machine = { group: self.config.group, instanceId: self.instance.id };
  await progress.until('the API server to accept this node', () => {
    return cluster.hasQuorum() && self.world.faults.on('never-joins', machine).length === 0;
  });
  cluster.register(self.instance.id, self.config);
}

async function bootMember(self: Self, progress: Progress, member: Member): Promise<void> {
  progress.begin('certificates');
  self.reached = 'credentials';

  progress.begin('etcd-volume');
  const volumeId = await progress.until(`the etcd volume of ${member.name}`, async () => {
    // A lost volume is made again, under another id.
    const { etcdVolumeId } = (await readSettings(self)).members.find(({ name }) => name === member.name) ?? member;
    return (await attach(self, etcdVolumeId)) && etcdVolumeId;
  });
  self.volume = self.world.volumes.get(volumeId) ?? {};
  self.world.volumes.set(volumeId, self.volume);
  const etcd = etcdMachineOf(self, progress, self.volume);
  const settings = await progress.until("the control plane's settings", () => readSettings(self));
  await claimVolume(etcd, settings.generation);

  progress.begin('etcd');
  await startEtcd(etcd, settings);
  announce(self);

  progress.begin('api-server');
  self.reached = 'api-server';
  const cluster = await progress.until('the API server', () => served(self));

  progress.begin('cluster');
  await configureOnce(etcd, settings.generation, async () => cluster.forgetSilentNodes());
  announce(self);

  progress.begin('node');
  await register(self, progress, cluster);
  await publishStatus(self);
}

async function bootWorker(self: Self, progress: Progress): Promise<void> {
  const { id } = self.config.cluster;
  progress.begin('find-control-plane');
  const cluster = await progress.until('the control plane to publish a join token', async () => {
    const newest = self.world.clusters.get(id);
    if (!newest?.hasQuorum()) return false;
    newest.joinInfoRead ??= self.bucket.readJson<JoinInfo>(keys.join(id)).finally(() => {
      newest.joinInfoRead = undefined;
    });
    const info = await newest.joinInfoRead;
    return info?.generation === newest.generation && Date.parse(info.expiresAt) > Date.now() && newest;
  });
  progress.begin('join');
  await progress.spend('workerJoin');
  await register(self, progress, self.world.clusters.get(id) ?? cluster);
}

export async function boot(self: Self, progress: Progress): Promise<void> {
  progress.begin('install');
  await progress.spend('machineInstall');
  progress.begin('customise');
  const member = self.config.controlPlane?.member;
  await (member ? bootMember(self, progress, member) : bootWorker(self, progress));
  await progress.succeed();
}
