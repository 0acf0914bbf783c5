import type { AgentContext } from '../base/context';
import { ownSettings } from '../base/member-settings';
import { paths } from '../base/paths';
import { memberName } from '../base/stored';
import { initPhase } from '../kubernetes/control-plane-files';
import { kubeadmConfig } from '../kubernetes/kubeadm-config';
import { peerUrl } from './client';

/** Makes each generation a cluster of its own, whose members refuse those of another. */
export function clusterToken({ config }: AgentContext, generation: number): string {
  return `${config.cluster.id}-${generation}`;
}

/** Has the kubelet start etcd. Over data, etcd ignores `state` and `peers`; without data, only `new` starts empty. */
export async function writeEtcdPod(
  agent: AgentContext,
  generation: number,
  state: 'new' | 'existing',
  peers: { name: string; address: string }[] = [],
): Promise<void> {
  const { config, identity, host, files } = agent;
  const own = { name: memberName(agent), address: identity.address };
  const args = {
    name: own.name,
    'initial-cluster': [own, ...peers].map(({ name, address }) => `${name}=${peerUrl(address)}`).join(','),
    'initial-cluster-state': state,
    'initial-cluster-token': clusterToken(agent, generation),
  };
  const path = `${paths.kubernetes}/kubeadm-etcd.yaml`;
  await files.write(
    path,
    kubeadmConfig(config, await ownSettings(agent), identity, { imageTag: host.etcdImageTag, args }),
  );
  await initPhase(agent, ['etcd', 'local'], path);
}
