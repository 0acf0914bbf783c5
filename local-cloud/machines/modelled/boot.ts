// How a modelled machine comes to be part of its cluster.

import { readWantedSettings } from '../../../lib/agent/base/member-settings';
import { readSettings, settingsToBootIn } from '../../../lib/agent/base/stored';
import { ComponentFailed } from '../../../lib/agent/components/exits';
import { firstSettings, startApiServer } from '../../../lib/agent/components/first-settings';
import { configureOnce } from '../../../lib/agent/etcd/configure';
import { claimVolume } from '../../../lib/agent/etcd/label';
import { startEtcd } from '../../../lib/agent/etcd/start';
import { isError } from '../../../lib/aws/errors';
import type { ComponentSettings } from '../../../lib/protocol/component-settings';
import { KEY_SETTINGS, withSettings } from '../../../lib/protocol/component-settings';
import { keys } from '../../../lib/protocol/layout';
import { ETCD_DEVICE, type Member } from '../../../lib/protocol/machine-config';
import type { JoinInfo } from '../../../lib/protocol/reports';
import type { ModelledCluster } from './cluster';
import { exitOf, runWith } from './components';
import { becomeNewest, etcdMachineOf } from './etcd';
import { followCas, logKeys } from './keys';
import type { Progress } from './progress';
import { rejoinAfterRestores } from './rejoin';
import { isAllStaged, MODELLED_ETCD } from './staged';
import { publishStatus } from './status';
import { announce, hasOlderAgent, type ModelledVolume, type Self, served } from './world';

function wayOut(self: Self, progress: Progress): Promise<boolean> {
  return progress.until("the subnet's way out", () => self.wayOut.isOpen);
}

/** A machine sees a volume that the workflow has attached. To attach one itself, it must reach EC2. */
async function attach({ world, instance, wayOut }: Self, VolumeId: string): Promise<boolean> {
  const { ec2 } = world.context.aws;
  try {
    const [volume] = (await ec2.describeVolumes({ VolumeIds: [VolumeId] })).Volumes ?? [];
    if (volume?.Attachments?.some(({ InstanceId }) => InstanceId === instance.id)) return true;
    if (volume?.State !== 'available' || !wayOut.isOpen) return false;
    await ec2.attachVolume({ VolumeId, InstanceId: instance.id, Device: ETCD_DEVICE });
    return true;
  } catch (error) {
    if (isError(error, 'VolumeInUse', 'IncorrectState', 'InvalidVolume.NotFound')) return false;
    throw error;
  }
}

async function mount(self: Self, progress: Progress, member: Member): Promise<ModelledVolume> {
  const volumeId = await progress.until(`the etcd volume of ${member.name}`, async () => {
    // A lost volume is made again, under another id.
    const { etcdVolumeId } = (await readSettings(self)).members.find(({ name }) => name === member.name) ?? member;
    return (await attach(self, etcdVolumeId)) && etcdVolumeId;
  });
  const volume = self.world.volumes.get(volumeId) ?? {};
  self.world.volumes.set(volumeId, volume);
  return volume;
}

async function register(self: Self, progress: Progress, cluster: ModelledCluster): Promise<void> {
  const machine = { group: self.config.group, instanceId: self.instance.id };
  await progress.until('the API server to accept this node', () => {
    return cluster.hasQuorum() && self.world.faults.on('never-joins', machine).length === 0;
  });
  cluster.register(self.instance.id, self.config);
}

/** The agent's boot fails, and starts again. Here the failure is reported, and other settings are waited for. */
async function startComponents(self: Self, progress: Progress, first: ComponentSettings): Promise<void> {
  const start = async (settings: ComponentSettings): Promise<void> => {
    progress.report.settings = settings.revisions;
    const exit = exitOf(self, 'kube-apiserver', settings);
    if (exit) throw new ComponentFailed('kube-apiserver', `keeps exiting: ${exit}`);
    runWith(self, settings);
  };
  await progress.wait('the API server', async () => {
    try {
      await startApiServer(self, first, start);
    } catch (error) {
      if (!(error instanceof ComponentFailed)) throw error;
      await progress.fail(error);
      return false;
    }
    Object.assign(progress.report, { status: 'running', error: undefined });
    return true;
  });
}

async function bootMember(self: Self, progress: Progress, member: Member): Promise<void> {
  progress.begin('certificates');
  // A configuration that holds the API server's settings is for the first release's agent. One that has served keeps its own.
  const first =
    self.config.controlPlane?.certSans || self.settings
      ? undefined
      : await progress.until("the components' settings", () => firstSettings(self));
  if (self.settings)
    self.settings = withSettings(
      self.settings,
      await progress.until('its keys', () => readWantedSettings(self)),
      KEY_SETTINGS,
    );
  // The line is for tests, so a bucket that has lost the keys stops no boot here.
  await logKeys(self).catch(() => undefined);
  self.reached = 'credentials';

  progress.begin('etcd-volume');
  self.volume ??= await mount(self, progress, member);
  const etcd = etcdMachineOf(self, progress, self.volume);
  const isOlder = hasOlderAgent(self);
  const settings = await progress.until("the control plane's settings", () =>
    (isOlder ? readSettings : settingsToBootIn)(self),
  );
  if (!isOlder) Object.assign(progress.report, { generation: settings.generation, etcdTag: MODELLED_ETCD });
  self.hasShutdownDelay = settings.members.length > 1;
  await claimVolume(etcd, settings.generation);
  await self.alone('fence', async () => Object.assign(self, { fenced: false }));

  progress.begin('etcd');
  await startEtcd(etcd, settings);
  becomeNewest(self);
  announce(self);

  progress.begin('api-server');
  if (first) await startComponents(self, progress, first);
  self.reached = 'api-server';
  const cluster = await progress.until('the API server', () => served(self));

  progress.begin('cluster');
  await wayOut(self, progress);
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
  await wayOut(self, progress);
  // It ends only with the machine.
  rejoinAfterRestores(self).catch(() => {});
  if (self.config.rotation) followCas(self).catch(() => {});
}

export async function boot(self: Self, progress: Progress): Promise<void> {
  progress.begin('install');
  if (!self.wayOut.isOpen && !(await isAllStaged(self))) await wayOut(self, progress);
  if (!self.volume) await progress.spend('machineInstall');
  progress.begin('customise');
  if (self.config.userData.length > 0) await wayOut(self, progress);
  const member = self.config.controlPlane?.member;
  await (member ? bootMember(self, progress, member) : bootWorker(self, progress));
  self.booted = true;
  await progress.succeed();
}
