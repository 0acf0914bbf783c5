import { restoreMoment } from '../backup/replay';
import { restoreSnapshot } from '../backup/restore';
import type { AgentContext } from '../base/context';
import { ownSettings } from '../base/member-settings';
import { paths } from '../base/paths';
import { isListening } from '../base/probe';
import type { Progress } from '../base/progress';
import { memberName } from '../base/stored';
import { Etcd, PEER_PORT } from '../etcd/client';
import { makeRestoredWritable } from '../etcd/defrag';
import { joinEtcd } from '../etcd/join';
import type { EtcdMachine } from '../etcd/machine';
import { clusterToken, writeEtcdPod } from '../etcd/pod';
import { holdsData, readLabel, setDataAside, writeLabel } from '../etcd/volume';
import { renewRestoredCas } from '../keys/restored';
import { revisionOf } from '../kubernetes/kubeadm-config';
import { endOldPods } from '../kubernetes/kubelet';
import { requireNoExits } from './components';

/** Held by machines that have gone. Left alone, they misdirect clients and delay the controllers. */
const STALE_LEASES = [
  '/registry/masterleases/',
  '/registry/leases/kube-system/kube-controller-manager',
  '/registry/leases/kube-system/kube-scheduler',
];

const KUBELET_SECONDS = 120;
/** Members that are launched together come within this of each other, even if their NAT gateways do not. */
export const PATIENCE_SECONDS = 180;

/** An etcd that an earlier boot started runs on, unless this boot has taken a larger quota or other keys. */
async function resumeEtcd(agent: AgentContext, progress: Progress, generation: number): Promise<void> {
  const manifest = await agent.files.textIfAny(paths.etcdManifest);
  if (manifest?.includes(revisionOf(await ownSettings(agent), 'etcd'))) return;
  const pod = async (): Promise<string | undefined> => (await agent.host.staticPod('etcd'))?.id;
  const before = manifest && (await pod());
  await writeEtcdPod(agent, generation, 'existing');
  if (manifest) await endOldPods(agent, 'etcd');
  if (before)
    await progress.wait('etcd to take its new settings', KUBELET_SECONDS, async () => (await pod()) !== before);
}

/** A member with a real volume and the real etcd. */
export function etcdMachineOf(agent: AgentContext, progress: Progress): EtcdMachine {
  const bootedAt = Date.now();
  const machine: EtcdMachine = {
    ...agent,
    patienceSeconds: PATIENCE_SECONDS,
    wait: (what, seconds, check) => progress.wait(what, seconds, check),
    readLabel: () => readLabel(agent),
    writeLabel: (label) => writeLabel(agent, label),
    holdsData: () => holdsData(agent),
    setDataAside: () => setDataAside(agent, progress),
    serverAt: (address) => new Etcd(agent, address),
    runsEtcd: (address) => isListening(address, PEER_PORT),
    resume: (generation) => resumeEtcd(agent, progress, generation),
    async found(generation, { id, members }, source) {
      const [name, { address }] = [memberName(agent), agent.identity];
      const peers = members.filter((each) => each.name !== name);
      const member = { name, address, peers, token: clusterToken(agent, generation, id) };
      if (source?.replay) await restoreMoment(agent, { ...source, replay: source.replay }, paths.etcdData, member);
      else if (source) await restoreSnapshot(agent, source.backupId, paths.etcdData, member, source.revision);
      await writeEtcdPod(agent, generation, source ? 'existing' : 'new', peers, id);
    },
    async requireNoExits() {
      await requireNoExits(agent, 'etcd', bootedAt);
    },
    join: (generation) => joinEtcd(agent, machine, generation),
    async dropStaleLeases() {
      for (const prefix of STALE_LEASES) await new Etcd(agent).ctl(['del', prefix, '--prefix']);
      await makeRestoredWritable(agent);
      await renewRestoredCas(agent);
    },
  };
  return machine;
}
