import type { Component } from '../../protocol/component-settings';
import type { AgentContext } from '../base/context';
import type { KubeletLaunch } from '../base/host';
import { paths } from '../base/paths';
import { kill, processesOf } from '../base/processes';
import { ENDPOINT_URL } from './endpoint';
import { trustedCasOf } from './key-files';
import { CONTROL_PLANE_LABEL, GROUP_LABEL, PENDING_LABEL, splitLabels } from './labels';
import { toYaml } from './objects';

export const CRI_SOCKET = 'unix:///run/containerd/containerd.sock';

/** kubeadm gives CoreDNS the tenth address of the range. */
export function clusterDns(serviceCidr: string): string {
  const octets = serviceCidr.split(/[./]/).slice(0, 4).map(Number);
  return octets.map((octet, index) => (index === 3 ? octet + 10 : octet)).join('.');
}

function taintObject(taint: string): { key?: string; value?: string; effect?: string } {
  const [pair = '', effect] = taint.split(':');
  const [key, value] = pair.split('=');
  return { key, value, effect };
}

export function kubeletConfiguration(
  launch: KubeletLaunch,
  serviceCidr: string,
  resolvConf?: string,
  clientCAFile: string = paths.ca,
): object {
  return {
    apiVersion: 'kubelet.config.k8s.io/v1beta1',
    kind: 'KubeletConfiguration',
    authentication: { anonymous: { enabled: false }, webhook: { enabled: true }, x509: { clientCAFile } },
    authorization: { mode: 'Webhook' },
    cgroupDriver: 'systemd',
    clusterDNS: [clusterDns(serviceCidr)],
    clusterDomain: 'cluster.local',
    containerRuntimeEndpoint: CRI_SOCKET,
    // Small Amazon Linux machines swap to compressed memory. Pods get none of it.
    failSwapOn: false,
    healthzBindAddress: '127.0.0.1',
    healthzPort: 10248,
    providerID: launch.providerId,
    registerWithTaints: launch.taints.map(taintObject),
    resolvConf,
    rotateCertificates: true,
    serializeImagePulls: false,
    staticPodPath: paths.manifests,
  };
}

export async function kubeletLaunch({ config, identity, host }: AgentContext): Promise<KubeletLaunch> {
  const { own, restricted } = splitLabels(config.labels);
  const isWorker = config.role === 'worker';
  const pending = isWorker && Object.keys(restricted).length > 0;
  return {
    nodeName: identity.instanceId,
    address: identity.address,
    providerId: `aws:///${identity.zone}/${identity.instanceId}`,
    labels: {
      ...own,
      [GROUP_LABEL]: config.group,
      ...(pending && { [PENDING_LABEL]: (await host.seed()).configSha256.slice(0, 32) }),
    },
    taints: [...new Set([...(isWorker ? [] : [`${CONTROL_PLANE_LABEL}:NoSchedule`]), ...config.taints])],
    extraArgs: config.kubeletExtraArgs,
  };
}

export async function startKubelet(agent: AgentContext): Promise<void> {
  const { files, host, config } = agent;
  const launch = await kubeletLaunch(agent);
  await files.makeFolder(paths.manifests);
  const configuration = kubeletConfiguration(launch, config.cluster.serviceCidr, host.resolvConf, trustedCasOf(agent));
  // Without these, it signs a certificate of its own.
  const serving = files.exists(paths.kubeletServing) && {
    tlsCertFile: paths.kubeletServing,
    tlsPrivateKeyFile: paths.kubeletServing,
  };
  await files.write(paths.kubeletConfig, toYaml({ ...configuration, ...serving }));
  await host.startKubelet(launch);
}

/**
 * Ends the pods of these components, whose manifests have changed or gone. A kubelet does that by itself only once it has
 * reached an API server (kubernetes/kubernetes#88402). Started again, it forgets them, but leaves their processes running.
 */
export async function endOldPods(agent: AgentContext, ...components: Component[]): Promise<void> {
  await startKubelet(agent);
  kill(await processesOf(agent, ...components));
}

/** From this the kubelet writes its own kubeconfig. The CAs are named by their file, which a rotation changes. */
export async function writeBootstrapKubeconfig(agent: AgentContext, user: object): Promise<void> {
  await agent.files.write(
    paths.kubeletBootstrap,
    toYaml({
      apiVersion: 'v1',
      kind: 'Config',
      clusters: [{ name: 'cluster', cluster: { server: ENDPOINT_URL, 'certificate-authority': trustedCasOf(agent) } }],
      users: [{ name: 'bootstrap', user }],
      contexts: [{ name: 'bootstrap', context: { cluster: 'cluster', user: 'bootstrap' } }],
      'current-context': 'bootstrap',
    }),
  );
}

/** A kubelet that has no certificate asks with this, which only the first release's members answer. */
export function writeBootstrapToken(agent: AgentContext, token: string): Promise<void> {
  return writeBootstrapKubeconfig(agent, { token });
}
