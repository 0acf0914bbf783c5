import { readdir } from 'node:fs/promises';
import { AttachVolumeCommand, DescribeVolumesCommand } from '@aws-sdk/client-ec2';
import { ec2 } from '../../aws/ec2';
import { COMPONENTS } from '../../protocol/component-settings';
import { ETCD_DEVICE } from '../../protocol/machine-config';
import type { AgentContext } from '../base/context';
import { NotReady } from '../base/errors';
import { paths } from '../base/paths';
import { isListening } from '../base/probe';
import { processesOf } from '../base/processes';
import type { Progress } from '../base/progress';
import { controlPlaneOf, readSettings } from '../base/stored';
import { endOldPods } from '../kubernetes/kubelet';
import { PEER_PORT } from './client';
import type { VolumeLabel } from './machine';

export { ETCD_DEVICE };

/** The machine that this one replaces may be slow to let go. */
const ATTACH_SECONDS = 900;
const STOP_SECONDS = 120;
const LABEL = `${paths.etcdMount}/slipway.json`;
const SET_ASIDE = `${paths.etcdMount}/set-aside`;
const REMNANT = `${paths.etcdMount}/remnant`;

/** Gives the volume's id, once it is attached to this machine. */
export function attachEtcdVolume(agent: AgentContext, progress: Progress): Promise<string> {
  const { instanceId } = agent.identity;
  const { member } = controlPlaneOf(agent.config);
  return progress.wait(`the etcd volume of ${member.name}`, ATTACH_SECONDS, async () => {
    // A lost volume is made again, under another id.
    const { etcdVolumeId } = (await readSettings(agent)).members.find(({ name }) => name === member.name) ?? member;
    if (await agent.host.showsVolume?.(etcdVolumeId)) return etcdVolumeId;
    if (agent.host.wayOut?.isOpen === false) throw new NotReady('there is no way out to EC2 yet');
    const { Volumes } = await ec2().send(new DescribeVolumesCommand({ VolumeIds: [etcdVolumeId] }));
    const attachment = Volumes?.[0]?.Attachments?.find(({ State }) => State !== 'detached');
    if (attachment?.InstanceId === instanceId) return attachment.State === 'attached' && etcdVolumeId;
    if (attachment) throw new NotReady(`${etcdVolumeId} is still attached to ${attachment.InstanceId}`);
    await ec2().send(new AttachVolumeCommand({ VolumeId: etcdVolumeId, InstanceId: instanceId, Device: ETCD_DEVICE }));
    return false;
  });
}

export function readLabel({ files }: AgentContext): Promise<VolumeLabel | undefined> {
  return files.json(LABEL);
}

export function writeLabel({ files }: AgentContext, label: VolumeLabel): Promise<void> {
  return files.write(LABEL, JSON.stringify(label));
}

export async function volumeGeneration(agent: AgentContext): Promise<number | undefined> {
  return (await readLabel(agent))?.generation;
}

/** etcd itself goes by the write-ahead log. */
export async function holdsData({ files }: AgentContext): Promise<boolean> {
  const log = `${paths.etcdData}/member/wal`;
  return files.exists(log) && (await readdir(files.path(log))).some((name) => name.endsWith('.wal'));
}

/** Stops the control plane and leaves no data in etcd's way. Only the last data set aside is kept, for room. */
export async function setDataAside(agent: AgentContext, progress: Progress): Promise<void> {
  const { files } = agent;
  const mayRun = files.exists(paths.etcdManifest) || (await processesOf(agent, ...COMPONENTS)).length > 0;
  for (const pod of COMPONENTS.toReversed()) await files.remove(`${paths.manifests}/${pod}.yaml`);
  await files.remove(paths.fencedManifest);
  if (mayRun) await endOldPods(agent, ...COMPONENTS);
  await progress.wait(
    'etcd to stop',
    STOP_SECONDS,
    async () => !(await isListening(agent.identity.address, PEER_PORT)),
  );
  if (!files.exists(`${paths.etcdData}/member`)) return files.remove(paths.etcdData);
  // Neither a database without its log nor the data of an attempt that was given up may displace what has served.
  const hasServed = (await holdsData(agent)) && (await readLabel(agent))?.founding !== 'claimed';
  const place = hasServed ? SET_ASIDE : REMNANT;
  agent.log(`Moving the data of generation ${await volumeGeneration(agent)} to ${place}.`);
  await files.remove(place);
  await files.move(paths.etcdData, place);
}
