import type { AgentContext } from '../base/context';
import { ownSettings } from '../base/member-settings';
import { paths } from '../base/paths';
import { memberName } from '../base/stored';
import { initPhase } from '../kubernetes/control-plane-files';
import { kubeadmConfig } from '../kubernetes/kubeadm-config';
import { initialCluster } from './client';
import type { Peer } from './records';

/** Makes each generation, and each attempt at it, a cluster of its own, whose members refuse those of another. */
export function clusterToken({ config }: AgentContext, generation: number, attemptId?: string): string {
  return [config.cluster.id, generation, ...(attemptId ? [attemptId] : [])].join('-');
}

/** Has the kubelet start etcd. Over data, etcd ignores all but the member's name; without data, only `new` starts empty. */
export async function writeEtcdPod(
  agent: AgentContext,
  generation: number,
  state: 'new' | 'existing',
  peers: Peer[] = [],
  attemptId?: string,
): Promise<void> {
  const { config, identity, host, files } = agent;
  const own = { name: memberName(agent), address: identity.address };
  const args = {
    name: own.name,
    'initial-cluster': initialCluster([own, ...peers]),
    'initial-cluster-state': state,
    'initial-cluster-token': clusterToken(agent, generation, attemptId),
  };
  const path = `${paths.kubernetes}/kubeadm-etcd.yaml`;
  await files.write(
    path,
    kubeadmConfig(config, await ownSettings(agent), identity, { etcd: { imageTag: host.etcdImageTag, args } }),
  );
  await initPhase(agent, ['etcd', 'local'], path);
}
