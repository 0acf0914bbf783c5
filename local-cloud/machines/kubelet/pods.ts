// What the stand-in kubelet says of its pods. No container runs: a pod is only reported as running.
import { type Api, unlessStatus } from './api';
import { ownedBy } from './node';
import type { Node, Pod } from './objects';
import type { StaticPod } from './static-pods';

const MIRROR = 'kubernetes.io/config.mirror';
const CONDITIONS = ['PodReadyToStartContainers', 'Initialized', 'ContainersReady', 'Ready'];

export interface PodHost {
  api: Api;
  node: Node;
  address: string;
  hasNetwork: boolean;
  staticPods: StaticPod[];
}

function pathOf({ metadata }: Pod): string {
  return `/api/v1/namespaces/${metadata.namespace}/pods/${metadata.name}`;
}

function remove(api: Api, pod: Pod): Promise<unknown> {
  const options = { gracePeriodSeconds: 0, preconditions: { uid: pod.metadata.uid } };
  return unlessStatus(api.call('DELETE', pathOf(pod), options), 404, 409);
}

function addressOf(pod: Pod, { node, address }: PodHost): string {
  if (pod.spec.hostNetwork || !node.spec.podCIDR) return address;
  const last = 2 + (Number.parseInt(pod.metadata.uid?.slice(0, 6) ?? '0', 16) % 250);
  return node.spec.podCIDR.replace(/\d+\/\d+$/, String(last));
}

function statusOf(pod: Pod, host: PodHost, phase: string, ready: boolean): object {
  const now = new Date().toISOString();
  const terminated = { exitCode: 0, reason: 'Completed', startedAt: now, finishedAt: now };
  const state = phase === 'Succeeded' ? { terminated } : { running: { startedAt: now } };
  const status = ready ? 'True' : 'False';
  return {
    phase,
    message: 'Reported by a stand-in kubelet, which runs no containers.',
    hostIP: host.address,
    podIP: addressOf(pod, host),
    startTime: now,
    conditions: CONDITIONS.map((type) => ({ type, status, lastTransitionTime: now })),
    containerStatuses: pod.spec.containers.map(({ name, image }) => {
      return { name, image, imageID: '', ready, started: ready, restartCount: 0, state };
    }),
  };
}

async function report(pod: Pod, host: PodHost): Promise<void> {
  const mirrored = pod.metadata.annotations?.[MIRROR];
  const source = host.staticPods.find(({ hash }) => hash === mirrored);
  if (pod.metadata.deletionTimestamp || (mirrored && !source)) {
    await remove(host.api, pod);
    return;
  }
  const shown = pod.status?.phase;
  if (shown === 'Succeeded' || shown === 'Failed' || !(pod.spec.hostNetwork || host.hasNetwork)) return;
  // Helm waits for the Jobs of its hooks.
  const phase = pod.metadata.ownerReferences?.some(({ kind }) => kind === 'Job') ? 'Succeeded' : 'Running';
  const ready = phase === 'Running' && (!source || source.child !== undefined);
  const shownReady = pod.status?.conditions?.some(({ type, status }) => type === 'Ready' && status === 'True') ?? false;
  if (shown === phase && shownReady === ready) return;
  await unlessStatus(
    host.api.call('PATCH', `${pathOf(pod)}/status`, { status: statusOf(pod, host, phase, ready) }),
    404,
  );
}

function mirror({ manifest, hash }: StaticPod, { api, node }: PodHost): Promise<unknown> {
  const { name, namespace = 'default', labels, annotations } = manifest.metadata;
  const metadata = {
    name: `${name}-${node.metadata.name}`,
    labels,
    annotations: { ...annotations, [MIRROR]: hash, 'kubernetes.io/config.source': 'file' },
    ownerReferences: [{ ...ownedBy(node), controller: true }],
  };
  const spec = { ...manifest.spec, nodeName: node.metadata.name };
  return unlessStatus(api.call('POST', `/api/v1/namespaces/${namespace}/pods`, { metadata, spec }), 409);
}

/** One pod's refusal does not hold up the others. */
export async function syncPods(pods: Pod[], host: PodHost): Promise<void> {
  const unmirrored = host.staticPods.filter(
    ({ hash }) => !pods.some((pod) => pod.metadata.annotations?.[MIRROR] === hash),
  );
  const outcomes = await Promise.allSettled([
    ...pods.map((pod) => report(pod, host)),
    ...unmirrored.map((pod) => mirror(pod, host)),
  ]);
  for (const outcome of outcomes) if (outcome.status === 'rejected') throw outcome.reason;
}
