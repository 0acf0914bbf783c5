// The add-ons that need only a name.

import type { Addon } from '../protocol/commands';
import type { ReadContext } from '../resources/shared/resource';
import { CERT_MANAGER_ADDON, EXTERNAL_DNS_ADDON, LOAD_BALANCER_ADDON } from '../spec/catalogue';
import { EBS_CSI_ADDON } from '../spec/values/terms';
import { CHARTS, chartAddon, tagFor } from './charts';
import { companyValues, EXTRA_VOLUMES } from './company-network';
import { certManager, externalDns, loadBalancerController } from './controllers';
import { manifestOf, onControlPlane, ownAddon } from './objects';

export interface CatalogueEntry {
  addons(context: Pick<ReadContext, 'cluster' | 'state'>): Addon[];
  /** That of the release which has the entry's name. */
  namespace: string;
  /**
   * The service account in kube-system with which it calls AWS. It has the control plane's role, through the host's
   * network, unless `iam.serviceAccounts` gives it one of its own.
   */
  serviceAccount?: string;
}

const EBS_ACCOUNT = 'ebs-csi-controller-sa';
const AUTOSCALER_ACCOUNT = 'cluster-autoscaler';
const AUTOSCALER_TAGS = { 33: 'v1.33.0', 34: 'v1.34.6', 35: 'v1.35.2', 36: 'v1.36.1', 37: 'v1.37.0' };

const GP3_CLASS = {
  apiVersion: 'storage.k8s.io/v1',
  kind: 'StorageClass',
  metadata: { name: 'gp3', annotations: { 'storageclass.kubernetes.io/is-default-class': 'true' } },
  provisioner: 'ebs.csi.aws.com',
  parameters: { type: 'gp3', encrypted: 'true' },
  volumeBindingMode: 'WaitForFirstConsumer',
  allowVolumeExpansion: true,
};

/** The chart has no value for this. */
const EBS_ON_HOST_NETWORK = {
  apiVersion: 'apps/v1',
  kind: 'Deployment',
  metadata: { name: 'ebs-csi-controller', namespace: CHARTS.ebsCsi.namespace },
  spec: { template: { spec: { hostNetwork: true } } },
};

function ebsCsi({ cluster }: Pick<ReadContext, 'cluster'>): Addon[] {
  const controller = {
    ...onControlPlane(cluster),
    replicaCount: Math.min(2, cluster.spec.controlPlane.count),
    region: cluster.stack.region,
    // The driver's rights, and a delete's search for its volumes, go by this tag.
    k8sTagClusterId: cluster.id,
    serviceAccount: { create: false, name: EBS_ACCOUNT },
    ...companyValues(cluster, { envList: 'env', volumes: 'volumes', mounts: 'volumeMounts' }),
  };
  // Its pods are off the host's network, and so cannot reach the instance metadata.
  const node = { metadataSources: 'kubernetes' };
  return [
    chartAddon(EBS_CSI_ADDON, CHARTS.ebsCsi, { controller, node }, { patch: manifestOf([EBS_ON_HOST_NETWORK]) }),
    ownAddon('storage-class', [GP3_CLASS]),
  ];
}

function autoscaler({ cluster }: Pick<ReadContext, 'cluster'>): Addon[] {
  return [
    chartAddon('cluster-autoscaler', CHARTS.autoscaler, {
      ...onControlPlane(cluster),
      fullnameOverride: 'cluster-autoscaler',
      cloudProvider: 'aws',
      awsRegion: cluster.stack.region,
      autoDiscovery: { clusterName: cluster.id },
      image: { tag: tagFor(cluster.resolved.kubernetesVersion, AUTOSCALER_TAGS) },
      hostNetwork: true,
      // Two pods on one host's network would want the same port.
      updateStrategy: { type: 'Recreate' },
      rbac: { serviceAccount: { create: false, name: AUTOSCALER_ACCOUNT } },
      ...companyValues(cluster, { envMap: 'extraEnv', ...EXTRA_VOLUMES }),
    }),
  ];
}

const GATEWAY_CLASS = {
  apiVersion: 'gateway.networking.k8s.io/v1',
  kind: 'GatewayClass',
  metadata: { name: 'envoy' },
  spec: { controllerName: 'gateway.envoyproxy.io/gatewayclass-controller' },
};

export const CATALOGUE: Record<string, CatalogueEntry> = {
  [EBS_CSI_ADDON]: { namespace: CHARTS.ebsCsi.namespace, addons: ebsCsi, serviceAccount: EBS_ACCOUNT },
  'cluster-autoscaler': {
    namespace: CHARTS.autoscaler.namespace,
    addons: autoscaler,
    serviceAccount: AUTOSCALER_ACCOUNT,
  },
  'metrics-server': {
    namespace: CHARTS.metricsServer.namespace,
    // Under an earlier agent, kubelets sign their own serving certificates.
    addons: ({ cluster: { nodesProve } }) => [
      chartAddon('metrics-server', CHARTS.metricsServer, { args: nodesProve ? [] : ['--kubelet-insecure-tls'] }),
    ],
  },
  dashboard: {
    namespace: CHARTS.dashboard.namespace,
    // By default the chart makes its own service account a cluster admin.
    addons: () => [
      chartAddon('dashboard', CHARTS.dashboard, {
        fullnameOverride: 'headlamp',
        clusterRoleBinding: { create: false },
      }),
    ],
  },
  gateway: {
    namespace: CHARTS.gateway.namespace,
    addons: () => [chartAddon('gateway', CHARTS.gateway, {}), ownAddon('gateway-class', [GATEWAY_CLASS])],
  },
  [LOAD_BALANCER_ADDON]: { namespace: CHARTS.loadBalancerController.namespace, addons: loadBalancerController },
  [CERT_MANAGER_ADDON]: { namespace: CHARTS.certManager.namespace, addons: certManager },
  [EXTERNAL_DNS_ADDON]: { namespace: CHARTS.externalDns.namespace, addons: externalDns },
};
