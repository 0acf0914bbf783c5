// Stand-ins for the built-in charts. They have the real ones' names and workloads, and none of their software.
import { stringify } from 'yaml';
import { CHARTS, type Chart } from '../../lib/addons/charts';

export const STAND_IN_LABEL = 'slipway.io/stand-in';

/** Only the local mirror has it. It pauses. */
export const STAND_IN_IMAGE = 'registry.k8s.io/slipway-stand-in:local';

export interface ChartFiles extends Omit<Chart, 'namespace'> {
  /** By path within the chart, without Chart.yaml. */
  files: Record<string, string>;
}

const labels = { [STAND_IN_LABEL]: 'true' };
const ON_EVERY_NODE = { hostNetwork: true, tolerations: [{ operator: 'Exists' }] };
const CONTROL_PLANE = 'node-role.kubernetes.io/control-plane';
const ON_MEMBERS = { nodeSelector: { [CONTROL_PLANE]: '' }, tolerations: [{ key: CONTROL_PLANE, operator: 'Exists' }] };

function workload(kind: 'DaemonSet' | 'Deployment', name: string, pod: object = {}, namespace?: string): object {
  const containers = [{ name: 'stand-in', image: STAND_IN_IMAGE }];
  return {
    apiVersion: 'apps/v1',
    kind,
    metadata: { name, namespace, labels },
    spec: {
      selector: { matchLabels: { app: name } },
      template: { metadata: { labels: { ...labels, app: name } }, spec: { ...pod, containers } },
    },
  };
}

function crd(group: string, kind: string, plural: string, scope: 'Cluster' | 'Namespaced'): object {
  const schema = { openAPIV3Schema: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true } };
  // The API server demands this of groups under k8s.io.
  const annotations = { 'api-approved.kubernetes.io': 'unapproved, a stand-in' };
  return {
    apiVersion: 'apiextensions.k8s.io/v1',
    kind: 'CustomResourceDefinition',
    metadata: { name: `${plural}.${group}`, labels, annotations },
    spec: { group, scope, names: { kind, plural }, versions: [{ name: 'v1', served: true, storage: true, schema }] },
  };
}

const GATEWAY_API = 'gateway.networking.k8s.io';

const CONTENTS: Record<keyof typeof CHARTS, Partial<Record<'templates' | 'crds', object[]>>> = {
  cilium: { templates: [workload('DaemonSet', 'cilium', ON_EVERY_NODE)] },
  calicoCrds: { templates: [crd('operator.tigera.io', 'Installation', 'installations', 'Cluster')] },
  calico: {
    templates: [
      { apiVersion: 'v1', kind: 'Namespace', metadata: { name: 'calico-system', labels } },
      { apiVersion: 'operator.tigera.io/v1', kind: 'Installation', metadata: { name: 'default', labels } },
      workload('DaemonSet', 'calico-node', ON_EVERY_NODE, 'calico-system'),
    ],
  },
  cloudController: {
    templates: [workload('DaemonSet', 'aws-cloud-controller-manager', { ...ON_MEMBERS, ...ON_EVERY_NODE })],
  },
  ebsCsi: {
    templates: [
      workload('Deployment', 'ebs-csi-controller', ON_MEMBERS),
      { apiVersion: 'storage.k8s.io/v1', kind: 'CSIDriver', metadata: { name: 'ebs.csi.aws.com', labels }, spec: {} },
    ],
  },
  metricsServer: { templates: [workload('Deployment', 'metrics-server')] },
  autoscaler: { templates: [workload('Deployment', 'cluster-autoscaler', ON_MEMBERS)] },
  dashboard: { templates: [workload('Deployment', 'headlamp')] },
  gateway: {
    templates: [workload('Deployment', 'envoy-gateway')],
    crds: [
      crd(GATEWAY_API, 'GatewayClass', 'gatewayclasses', 'Cluster'),
      crd(GATEWAY_API, 'Gateway', 'gateways', 'Namespaced'),
      crd(GATEWAY_API, 'HTTPRoute', 'httproutes', 'Namespaced'),
    ],
  },
  loadBalancerController: { templates: [workload('Deployment', 'aws-load-balancer-controller')] },
  certManager: {
    templates: [workload('Deployment', 'cert-manager')],
    crds: [
      crd('cert-manager.io', 'Certificate', 'certificates', 'Namespaced'),
      crd('cert-manager.io', 'Issuer', 'issuers', 'Namespaced'),
      crd('cert-manager.io', 'ClusterIssuer', 'clusterissuers', 'Cluster'),
    ],
  },
  externalDns: { templates: [workload('Deployment', 'external-dns')] },
};

export function standInCharts(): ChartFiles[] {
  return (Object.keys(CHARTS) as (keyof typeof CHARTS)[]).map((key) => {
    const files = Object.entries(CONTENTS[key]).flatMap(([folder, objects]) =>
      objects.map((object, index) => [`${folder}/stand-in-${index}.yaml`, stringify(object)]),
    );
    return { ...CHARTS[key], files: Object.fromEntries(files) };
  });
}
