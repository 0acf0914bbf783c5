// The charts that Slipway installs, at the versions that it installs.
import type { Addon, ChartSource } from '../protocol/commands';
import { ADDON_ACCOUNTS, CERT_MANAGER_ADDON, EXTERNAL_DNS_ADDON, LOAD_BALANCER_ADDON } from '../spec/catalogue';

export type Chart = Pick<ChartSource, 'repo' | 'name' | 'version' | 'namespace'>;

const CALICO = { repo: 'https://docs.tigera.io/calico/charts', version: 'v3.33.1', namespace: 'tigera-operator' };

export const CHARTS = {
  cilium: { repo: 'https://helm.cilium.io', name: 'cilium', version: '1.20.5', namespace: 'kube-system' },
  calicoCrds: { ...CALICO, name: 'crd.projectcalico.org.v1' },
  calico: { ...CALICO, name: 'tigera-operator' },
  cloudController: {
    repo: 'https://kubernetes.github.io/cloud-provider-aws',
    name: 'aws-cloud-controller-manager',
    version: '0.0.11',
    namespace: 'kube-system',
  },
  ebsCsi: {
    repo: 'https://kubernetes-sigs.github.io/aws-ebs-csi-driver',
    name: 'aws-ebs-csi-driver',
    version: '2.68.1',
    namespace: 'kube-system',
  },
  metricsServer: {
    repo: 'https://kubernetes-sigs.github.io/metrics-server',
    name: 'metrics-server',
    version: '3.14.0',
    namespace: 'kube-system',
  },
  autoscaler: {
    repo: 'https://kubernetes.github.io/autoscaler',
    name: 'cluster-autoscaler',
    version: '9.59.0',
    namespace: 'kube-system',
  },
  dashboard: {
    repo: 'https://kubernetes-sigs.github.io/headlamp',
    name: 'headlamp',
    version: '0.46.0',
    namespace: 'headlamp',
  },
  gateway: {
    repo: 'oci://docker.io/envoyproxy',
    name: 'gateway-helm',
    version: 'v1.9.3',
    namespace: 'envoy-gateway-system',
  },
  loadBalancerController: {
    repo: 'https://aws.github.io/eks-charts',
    name: 'aws-load-balancer-controller',
    version: '3.5.0',
    namespace: ADDON_ACCOUNTS[LOAD_BALANCER_ADDON].namespace,
  },
  certManager: {
    repo: 'oci://quay.io/jetstack/charts',
    name: 'cert-manager',
    version: 'v1.21.1',
    namespace: ADDON_ACCOUNTS[CERT_MANAGER_ADDON].namespace,
  },
  externalDns: {
    repo: 'https://kubernetes-sigs.github.io/external-dns',
    name: 'external-dns',
    version: '1.21.1',
    namespace: ADDON_ACCOUNTS[EXTERNAL_DNS_ADDON].namespace,
  },
} satisfies Record<string, Chart>;

export function chartAddon(
  name: string,
  chart: Chart,
  values: ChartSource['values'],
  more: Pick<ChartSource, 'render' | 'patch'> = {},
): Addon {
  return { name, source: { kind: 'chart', ...chart, values, ...more } };
}

/** The image tag for a Kubernetes version, from tags by minor. A minor newer than all of them gets the newest. */
export function tagFor(kubernetesVersion: string, tags: Record<number, string>): string | undefined {
  const minor = Number(kubernetesVersion.split('.')[1]);
  return tags[minor] ?? Object.values(tags).at(-1);
}
