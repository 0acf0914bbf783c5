// The stand-in kubelet's Node and its Lease.
import type { KubeletLaunch } from '../../../lib/agent/base/host';
import { type Api, unlessStatus } from './api';
import { type Node, type Taint, UNINITIALIZED } from './objects';

const LEASES = '/apis/coordination.k8s.io/v1/namespaces/kube-node-lease/leases';
const ARCHITECTURE = process.arch === 'x64' ? 'amd64' : process.arch;
/** Not the instance type's: nothing runs, so the scheduler is given room. */
const CAPACITY = { cpu: '16', memory: '64Gi', 'ephemeral-storage': '100Gi', pods: '110' };

const READY = { status: 'True', reason: 'KubeletReady', message: 'the stand-in kubelet is posting ready status' };
// A real kubelet's words, by which a node that lacks only its network plugin is known.
const NO_NETWORK = {
  status: 'False',
  reason: 'KubeletNotReady',
  message:
    'container runtime network not ready: NetworkReady=false reason:NetworkPluginNotReady ' +
    'message:Network plugin returns error: cni plugin not initialized',
};
const PRESSURES = {
  MemoryPressure: 'KubeletHasSufficientMemory',
  DiskPressure: 'KubeletHasNoDiskPressure',
  PIDPressure: 'KubeletHasSufficientPID',
};

function taintOf(text: string): Taint {
  const [pair = '', effect = ''] = text.split(':');
  const [key = '', value] = pair.split('=');
  return { key, value, effect };
}

function statusOf(launch: KubeletLaunch, version: string, hasNetwork: boolean): object {
  const now = new Date().toISOString();
  const conditions = [
    ...Object.entries(PRESSURES).map(([type, reason]) => ({ type, status: 'False', reason, message: '' })),
    { type: 'Ready', ...(hasNetwork ? READY : NO_NETWORK) },
  ];
  return {
    capacity: CAPACITY,
    allocatable: CAPACITY,
    conditions: conditions.map((condition) => ({ ...condition, lastHeartbeatTime: now, lastTransitionTime: now })),
    addresses: [
      { type: 'InternalIP', address: launch.address },
      { type: 'Hostname', address: launch.nodeName },
    ],
    nodeInfo: {
      kubeletVersion: `v${version}`,
      operatingSystem: 'linux',
      architecture: ARCHITECTURE,
      osImage: 'Slipway stand-in kubelet',
      containerRuntimeVersion: 'stand-in://no-containers',
    },
  };
}

export function ownedBy({ metadata }: Node): object {
  return { apiVersion: 'v1', kind: 'Node', name: metadata.name, uid: metadata.uid };
}

export async function registerNode(api: Api, launch: KubeletLaunch, version: string): Promise<Node> {
  const { nodeName: name, providerId: providerID } = launch;
  const labels = { 'kubernetes.io/hostname': name, 'kubernetes.io/os': 'linux', 'kubernetes.io/arch': ARCHITECTURE };
  const node = {
    metadata: { name, labels: { ...labels, ...launch.labels } },
    spec: { providerID, taints: [...launch.taints.map(taintOf), UNINITIALIZED] },
    status: statusOf(launch, version, false),
  };
  const created = await unlessStatus(api.call<Node>('POST', '/api/v1/nodes', node), 409);
  return created ?? api.call<Node>('GET', `/api/v1/nodes/${name}`);
}

/** Renews the Lease, and posts the status if the API shows another. */
export async function heartbeat(api: Api, launch: KubeletLaunch, version: string, hasNetwork: boolean): Promise<Node> {
  const { nodeName: name } = launch;
  const node = await api.call<Node>('GET', `/api/v1/nodes/${name}`);
  const renewTime = new Date().toISOString().replace('Z', '000Z');
  const spec = { holderIdentity: name, leaseDurationSeconds: 40, renewTime };
  if (!(await unlessStatus(api.call('PATCH', `${LEASES}/${name}`, { spec }), 404))) {
    await api.call('POST', LEASES, { metadata: { name, ownerReferences: [ownedBy(node)] }, spec });
  }
  const shown = node.status?.conditions?.find(({ type }) => type === 'Ready');
  if (shown?.reason !== (hasNetwork ? READY : NO_NETWORK).reason) {
    await api.call('PATCH', `/api/v1/nodes/${name}/status`, { status: statusOf(launch, version, hasNetwork) });
  }
  return node;
}
