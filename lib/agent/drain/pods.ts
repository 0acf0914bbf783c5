import { ApiError, ifFound, type KubeApi } from '../kubernetes/api';

export interface Pod {
  metadata: {
    name: string;
    namespace: string;
    uid: string;
    deletionTimestamp?: string;
    labels?: Record<string, string>;
    annotations?: Record<string, string>;
    ownerReferences?: { kind: string; controller?: boolean }[];
  };
  spec: {
    nodeName: string;
    tolerations?: { key?: string; operator?: string; value?: string; effect?: string }[];
    volumes?: { name: string; persistentVolumeClaim?: { claimName: string }; ephemeral?: object }[];
  };
  status?: { phase?: string };
}

export interface Holdout {
  pod: Pod;
  /** Completes "the pod …". */
  reason: string;
}

const STOPPING = 'has not stopped';
const CORDON_TAINT = 'node.kubernetes.io/unschedulable';

export const refusedBecause = (why: string): string => `cannot be evicted (${why})`;

export const podPath = ({ metadata }: Pod): string => `/api/v1/namespaces/${metadata.namespace}/pods/${metadata.name}`;

export const podName = ({ metadata }: Pod): string => `${metadata.namespace}/${metadata.name}`;

/** Those that have finished have nothing to lose, and are left out. */
export async function podsOn(api: KubeApi, node: string): Promise<Pod[]> {
  const pods = await api.list<Pod>('/api/v1/pods', { fieldSelector: `spec.nodeName=${node}` });
  return pods.filter(({ status }) => status?.phase !== 'Succeeded' && status?.phase !== 'Failed');
}

/** Static pods and those of DaemonSets belong to the machine. */
export function isMovable({ metadata }: Pod): boolean {
  const isStatic = metadata.annotations?.['kubernetes.io/config.mirror'] !== undefined;
  const isDaemon = metadata.ownerReferences?.some(({ kind, controller }) => controller && kind === 'DaemonSet');
  return !isStatic && !isDaemon;
}

function toleratesCordon({ spec }: Pod): boolean {
  return (spec.tolerations ?? []).some(
    ({ key, operator, value, effect }) =>
      (!effect || effect === 'NoSchedule') && (!key || key === CORDON_TAINT) && (operator === 'Exists' || !value),
  );
}

/**
 * Chooses the pods that must leave one node. A pod that tolerates the cordon, or names the node, comes back however
 * often it is evicted. So there are two rounds at most: the pods that were there at the start, and then those that
 * the scheduler may have placed before it saw the cordon.
 */
export class Leavers {
  private chosen?: Set<string>;
  private hadSecondRound = false;

  among(pods: Pod[]): Pod[] {
    const movable = pods.filter(isMovable);
    const uidsOf = (some: Pod[]): Set<string> => new Set(some.map(({ metadata }) => metadata.uid));
    this.chosen ??= uidsOf(movable);
    const left = movable.filter(({ metadata }) => this.chosen?.has(metadata.uid));
    if (left.length > 0 || this.hadSecondRound) return left;

    const late = movable.filter((pod) => !toleratesCordon(pod));
    this.chosen = uidsOf(late);
    this.hadSecondRound = late.length > 0;
    return late;
  }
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

/** Asks each pod to leave. */
export async function evictAll(api: KubeApi, pods: Pod[]): Promise<Holdout[]> {
  const holdouts = await Promise.all(pods.map((pod) => evict(api, pod)));
  // Those that were refused are the ones worth naming.
  return holdouts.sort((a, b) => Number(a.reason === STOPPING) - Number(b.reason === STOPPING));
}
