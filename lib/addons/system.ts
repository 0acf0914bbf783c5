// What nodes need before they can run anything else.

import type { Addon } from '../protocol/commands';
import type { Blueprint, ReadContext } from '../resources/shared/resource';
import { CHARTS, chartAddon, tagFor } from './charts';
import { companyValues, EXTRA_VOLUMES } from './company-network';
import { onControlPlane, tolerationsFor } from './objects';

const CLOUD_CONTROLLER_TAGS = { 33: 'v1.33.0', 34: 'v1.34.3', 35: 'v1.35.2', 36: 'v1.36.1', 37: 'v1.37.0' };

const NEW_NODE_TAINTS = ['node.kubernetes.io/not-ready', 'node.cloudprovider.kubernetes.io/uninitialized'];

function cloudController(cluster: Blueprint): Addon {
  return chartAddon('aws-cloud-controller-manager', CHARTS.cloudController, {
    args: ['--v=2', '--cloud-provider=aws', `--cluster-name=${cluster.id}`, '--configure-cloud-routes=false'],
    // The chart trails the controller's releases.
    image: { tag: tagFor(cluster.resolved.kubernetesVersion, CLOUD_CONTROLLER_TAGS) },
    // It runs before any network plugin, and only the host's network reaches the machine's role.
    hostNetworking: true,
    nodeSelector: onControlPlane(cluster).nodeSelector,
    // It is a DaemonSet, which a drain leaves alone.
    tolerations: [{ operator: 'Exists' }],
    ...companyValues(cluster, { envList: 'env', ...EXTRA_VOLUMES }),
  });
}

function cilium(cluster: Blueprint): Addon[] {
  return [
    chartAddon('cilium', CHARTS.cilium, {
      // Cilium's own default pool, 10.0.0.0/8, overlaps most VPCs.
      ipam: { mode: 'kubernetes' },
      routingMode: 'tunnel',
      tunnelProtocol: 'vxlan',
      // Beside kube-proxy, Cilium ignores a pod's `hostPort`. The agent installs this plugin with the other CNI plugins.
      cni: { chainingMode: 'portmap' },
      rollOutCiliumPods: true,
      operator: {
        replicas: Math.min(2, cluster.spec.controlPlane.count),
        ...onControlPlane(cluster, ...NEW_NODE_TAINTS, 'node.cilium.io/agent-not-ready'),
      },
    }),
  ];
}

function calico(cluster: Blueprint): Addon[] {
  const ipPools = [{ cidr: cluster.spec.network.podCidr, encapsulation: 'VXLAN', natOutgoing: 'Enabled' }];
  // The operator and Typha must run before the network does. Calico marks a node while its own pod there is down.
  const tolerations = tolerationsFor(cluster, ...NEW_NODE_TAINTS, 'node.kubernetes.io/network-unavailable');
  return [
    chartAddon('calico-crds', CHARTS.calicoCrds, {}, { render: true }),
    chartAddon('calico', CHARTS.calico, {
      tolerations,
      installation: {
        cni: { type: 'Calico' },
        // Always VXLAN: EC2 drops packets from a pod's address, even inside one subnet.
        calicoNetwork: { bgp: 'Disabled', ipPools },
        typhaDeployment: { spec: { template: { spec: { tolerations } } } },
      },
      goldmane: { enabled: false },
      whisker: { enabled: false },
    }),
  ];
}

const NETWORK_PLUGINS = { cilium, calico, none: (): Addon[] => [] };

export function systemAddons({ cluster }: Pick<ReadContext, 'cluster'>): Addon[] {
  return [...NETWORK_PLUGINS[cluster.spec.network.cni](cluster), cloudController(cluster)];
}
