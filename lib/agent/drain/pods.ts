import { ApiError, ifFound, type KubeApi } from '../kubernetes/api';

export interface Pod {
  metadata: {
    name: string;
    namespace: string;
    uid: string;
    deletionTimestamp?: string;
    annotations?: Record<string, string>;
    ownerReferences?: { kind: string; controller?: boolean }[];
  };
  spec: { nodeName: string };
  status?: { phase?: string };
}

export interface Holdout {
  pod: Pod;
  /** Completes "the pod …". */
  reason: string;
}

const STOPPING = 'has not stopped';

export const refusedBecause = (why: string): string => `cannot be evicted (${why})`;

export const podPath = ({ metadata }: Pod): string => `/api/v1/namespaces/${metadata.namespace}/pods/${metadata.name}`;

/** Static pods and those of DaemonSets belong to the machine, and finished ones have nothing to lose. */
function hasToLeave({ metadata, status }: Pod): boolean {
  const isStatic = metadata.annotations?.['kubernetes.io/config.mirror'] !== undefined;
  const isDaemon = metadata.ownerReferences?.some(({ kind, controller }) => controller && kind === 'DaemonSet');
  return !isStatic && !isDaemon && status?.phase !== 'Succeeded' && status?.phase !== 'Failed';
}

async function evict(api: KubeApi, pod: Pod): Promise<Holdout> {
  const { name, namespace, uid, deletionTimestamp } = pod.metadata;
  if (deletionTimestamp) return { pod, reason: STOPPING };
  // By now a StatefulSet may have given the name to a pod on another node.
  const deleteOptions = { preconditions: { uid } };
  const eviction = { apiVersion: 'policy/v1', kind: 'Eviction', metadata: { name, namespace }, deleteOptions };
  try {
    await ifFound(api.post(`${podPath(pod)}/eviction`, eviction));
    return { pod, reason: STOPPING };
  } catch (error) {
    if (!(error instanceof ApiError)) throw error;
    const budget = error.causes?.find(({ reason }) => reason === 'DisruptionBudget')?.message;
    return { pod, reason: refusedBecause(budget ?? error.message) };
  }
}

/** Asks each pod that has to leave a node to do so, and gives those that were still there. */
export async function evictFrom(api: KubeApi, node: string): Promise<Holdout[]> {
  const pods = await api.list<Pod>('/api/v1/pods', { fieldSelector: `spec.nodeName=${node}` });
  const holdouts = await Promise.all(pods.filter(hasToLeave).map((pod) => evict(api, pod)));
  // Those that were refused are the ones worth naming.
  return holdouts.sort((a, b) => Number(a.reason === STOPPING) - Number(b.reason === STOPPING));
}
