// The guests' pod network. It is NOT Cilium or Calico: each node has a bridge, and a route to the other node's pods.
// There is no tunnel, no network policy and no way out of the cluster.
import type { Api } from '../kubelet/api';
import type { List } from '../kubelet/objects';
import type { Guests } from './qemu';

const CONFIGURATION = '/etc/cni/net.d/10-stand-in-not-cilium.conflist';

export interface NetworkedNode {
  metadata: { name: string };
  spec: { podCIDR?: string };
  status: { addresses?: { type: string; address: string }[]; nodeInfo: { bootID: string } };
}

function configurationOf(subnet: string): object {
  const ipam = { type: 'host-local', ranges: [[{ subnet }]], dataDir: '/run/cni-addresses' };
  return {
    cniVersion: '1.0.0',
    name: 'stand-in-not-cilium',
    plugins: [
      { type: 'bridge', bridge: 'cni0', isDefaultGateway: true, hairpinMode: true, ipam },
      { type: 'portmap', capabilities: { portMappings: true } },
    ],
  };
}

/** What a node runs to join the network. Nothing, until it has a range for its pods. */
export function networkScript(node: NetworkedNode, nodes: NetworkedNode[]): string | undefined {
  if (!node.spec.podCIDR) return undefined;
  const routes = nodes.flatMap((other) => {
    const address = other.status.addresses?.find(({ type }) => type === 'InternalIP')?.address;
    const isPeer = other !== node && other.spec.podCIDR && address;
    return isPeer ? [`ip route replace ${other.spec.podCIDR} via ${address} dev eth0 onlink`] : [];
  });
  return [
    // Routes do not outlast a reboot.
    `# Boot ${node.status.nodeInfo.bootID}`,
    ...routes,
    'mkdir -p /etc/cni/net.d',
    `echo '${JSON.stringify(configurationOf(node.spec.podCIDR))}' >${CONFIGURATION}.new`,
    `mv ${CONFIGURATION}.new ${CONFIGURATION}`,
  ].join('\n');
}

export class PodNetwork {
  /** By node, the script that it ran last. */
  private readonly done = new Map<string, string>();

  constructor(private readonly guests: Guests) {}

  /** `names` are the nodes where the plugin's pod runs. */
  async connect(api: Api, names: string[]): Promise<void> {
    if (names.length === 0) return;
    const { items } = await api.call<List<NetworkedNode>>('GET', '/api/v1/nodes');
    for (const node of items.filter(({ metadata }) => names.includes(metadata.name))) {
      const { name } = node.metadata;
      const [script, guest] = [networkScript(node, items), await this.guests(name)];
      if (!script || !guest?.isRunning || this.done.get(name) === script) continue;
      if ((await guest.run('sh', ['-ec', script])).exitCode === 0) this.done.set(name, script);
    }
  }
}
