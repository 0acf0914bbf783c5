// The settings of the kernel and the container runtime, as plain data.

import type { MachineConfig } from '../../protocol/machine-config';
import { AWS_DOMAINS } from '../../protocol/partitions';
import { MIRRORED_REGISTRIES, mirrored } from '../../protocol/user-data';
import { CRI_SOCKET } from '../kubernetes/kubelet';
import { toYaml } from '../kubernetes/objects';
import { CREDENTIAL_PROVIDER_API, REGISTRY_CREDENTIALS_JOB } from '../nodes/registry-credentials';
import { CREDENTIAL_PROVIDER_CONFIG } from './system';

/** kube-proxy sets the size of nf_conntrack's table as it starts, and crashes if nothing has loaded that module. */
export const KERNEL_MODULES = ['overlay', 'br_netfilter', 'nf_conntrack'];
export const SYSCTLS = '/etc/sysctl.d/90-slipway.conf';

export const lines = (...each: string[]): string => `${each.join('\n')}\n`;

function registryMirrors(mirror: string): [string, string][] {
  return Object.entries(MIRRORED_REGISTRIES).map(([name, host]) => [
    `/etc/containerd/certs.d/${name}/hosts.toml`,
    lines(
      `server = "https://${host}"`,
      `[host.${JSON.stringify(mirrored(`https://${host}/v2`, mirror))}]`,
      'capabilities = ["pull", "resolve"]',
      'override_path = true',
    ),
  ]);
}

/** The kubelet runs a provider as the program of this name in its folder of providers. */
export const AGENT_PROVIDER = 'slipway-agent';

function credentialProviders({ ecrPull, registries = [] }: MachineConfig['cluster']): object[] {
  const ecr = {
    name: 'ecr-credential-provider',
    matchImages: [...AWS_DOMAINS.map((domain) => `*.dkr.ecr.*.${domain}`), '*.dkr.ecr-fips.*.amazonaws.com'],
    defaultCacheDuration: '6h',
  };
  const agent = {
    name: AGENT_PROVIDER,
    args: [REGISTRY_CREDENTIALS_JOB],
    matchImages: registries.map(({ host }) => host),
    // How long a changed secret takes to be used.
    defaultCacheDuration: '5m',
  };
  const providers = [...(ecrPull ? [ecr] : []), ...(registries.length > 0 ? [agent] : [])];
  return providers.map((provider) => ({ ...provider, apiVersion: CREDENTIAL_PROVIDER_API }));
}

/** Without `sandboxImage`, containerd chooses its own. */
export function systemFiles({ cluster, role }: MachineConfig, sandboxImage?: string): Record<string, string> {
  const runc = "plugins.'io.containerd.cri.v1.runtime'.containerd.runtimes.runc";
  const providers = credentialProviders(cluster);
  return {
    '/etc/modules-load.d/slipway.conf': lines(...KERNEL_MODULES),
    [SYSCTLS]: lines(
      'net.ipv4.ip_forward = 1',
      'net.bridge.bridge-nf-call-iptables = 1',
      'net.bridge.bridge-nf-call-ip6tables = 1',
      'fs.inotify.max_user_instances = 8192',
      'fs.inotify.max_user_watches = 524288',
    ),
    // When it restarts, systemd-networkd would otherwise delete the network plugin's routes and rules.
    '/etc/systemd/networkd.conf.d/slipway.conf': lines(
      '[Network]',
      'ManageForeignRoutes=no',
      'ManageForeignRoutingPolicyRules=no',
    ),
    // udev would otherwise change the address of a pod's interface just after the plugin has read it.
    '/etc/systemd/network/80-slipway-pods.link': lines(
      '[Match]',
      'Driver=veth vxlan',
      '[Link]',
      'MACAddressPolicy=none',
    ),
    '/etc/containerd/config.toml': lines(
      'version = 3',
      "imports = ['/etc/containerd/conf.d/*.toml']",
      "[plugins.'io.containerd.cri.v1.images'.registry]",
      "config_path = '/etc/containerd/certs.d'",
      ...(sandboxImage ? ["[plugins.'io.containerd.cri.v1.images'.pinned_images]", `sandbox = '${sandboxImage}'`] : []),
      `[${runc}]`,
      "runtime_type = 'io.containerd.runc.v2'",
      `[${runc}.options]`,
      'SystemdCgroup = true',
    ),
    '/etc/crictl.yaml': toYaml({ 'runtime-endpoint': CRI_SOCKET }),
    // A machine that shuts down would otherwise wait out its API server's shutdown delay, with no etcd behind it.
    ...(role === 'control-plane' && {
      '/etc/systemd/system/cri-containerd-.scope.d/slipway.conf': lines('[Scope]', 'TimeoutStopSec=10'),
    }),
    ...(providers.length > 0 && {
      [CREDENTIAL_PROVIDER_CONFIG]: toYaml({
        apiVersion: 'kubelet.config.k8s.io/v1',
        kind: 'CredentialProviderConfig',
        providers,
      }),
    }),
    ...(cluster.mirror && Object.fromEntries(registryMirrors(cluster.mirror))),
  };
}
