// The label and the taint that a drain puts on nodes. Each names its operation's lease, so that it can be told from
// what others have put there, and taken off once that operation is over.
import { keys } from '../../protocol/layout';
import type { LeaseMark } from '../../protocol/machine-config';
import type { AgentContext } from '../base/context';
import { NotReady } from '../base/errors';
import { ApiError, ifFound, isUnavailable, KubeApi } from '../kubernetes/api';
import type { KubeNode } from '../kubernetes/objects';

/** The cloud controller and the AWS Load Balancer Controller deregister a node that has this label. */
const EXCLUDED_LABEL = 'node.kubernetes.io/exclude-from-external-load-balancers';
/** An annotation, on a node whose label is a drain's. */
const EXCLUDED_SINCE = 'slipway.io/excluded-since';
/** An annotation. Without it the label stays, for the machine is bound to end. */
const EXCLUDED_BY = 'slipway.io/excluded-by-lease';
/** Its value is the lease. */
const OUTDATED_TAINT = 'slipway.io/outdated';
const ATTEMPTS = 8;

interface Patch {
  metadata?: { labels?: Record<string, string | null>; annotations?: Record<string, string | null> };
  spec?: Pick<KubeNode['spec'], 'taints'>;
}

export const nodePath = (name: string): string => `/api/v1/nodes/${name}`;

const numberIn = (text?: string): number | undefined => (text === undefined ? undefined : Number(text));
const labelLease = ({ metadata }: KubeNode): number | undefined => numberIn(metadata.annotations?.[EXCLUDED_BY]);
const taintLease = ({ spec }: KubeNode): number | undefined =>
  numberIn(spec.taints?.find(({ key }) => key === OUTDATED_TAINT)?.value);
const otherTaints = ({ spec }: KubeNode): NonNullable<KubeNode['spec']['taints']> =>
  (spec.taints ?? []).filter(({ key }) => key !== OUTDATED_TAINT);

/** Writes only over the node as it was read: a patch replaces all taints, and others change those too. */
async function change(
  api: KubeApi,
  read: KubeNode,
  patchFor: (node: KubeNode) => Patch | undefined,
): Promise<KubeNode | undefined> {
  const path = nodePath(read.metadata.name);
  let node: KubeNode | undefined = read;
  for (let attempt = 0; attempt < ATTEMPTS; attempt++) {
    const patch: Patch | undefined = node && patchFor(node);
    if (!node || !patch) return node;
    try {
      const metadata = { ...patch.metadata, resourceVersion: node.metadata.resourceVersion };
      return await ifFound(api.merge<KubeNode>(path, { ...patch, metadata }));
    } catch (error) {
      if (!(error instanceof ApiError && error.status === 409)) throw error;
      node = await ifFound(api.get<KubeNode>(path));
    }
  }
  throw new NotReady(`the node ${read.metadata.name} kept changing`);
}

/** A cluster's admission policy may protect its nodes' labels and taints. That must not keep a machine from going. */
export async function unlessRefused<T>(marking: Promise<T>, onRefusal: (why: string) => void): Promise<T | undefined> {
  try {
    return await marking;
  } catch (error) {
    if (!(error instanceof ApiError) || isUnavailable(error)) throw error;
    onRefusal(error.message);
    return undefined;
  }
}

/** The scheduler then puts pods there only if they fit nowhere else. */
export async function taintOutdated(api: KubeApi, read: KubeNode, lease: number): Promise<void> {
  const taint = { key: OUTDATED_TAINT, value: String(lease), effect: 'PreferNoSchedule' };
  await change(api, read, (node) =>
    (taintLease(node) ?? -1) >= lease ? undefined : { spec: { taints: [...otherTaints(node), taint] } },
  );
}

function exclusion(node: KubeNode, lease?: number): Patch | undefined {
  const by = { [EXCLUDED_BY]: lease === undefined ? null : String(lease) };
  if (node.metadata.labels?.[EXCLUDED_LABEL] === undefined) {
    const annotations = { ...by, [EXCLUDED_SINCE]: new Date().toISOString() };
    return { metadata: { labels: { [EXCLUDED_LABEL]: 'true' }, annotations } };
  }
  // A later drain takes over an earlier one's label, and with it the time that has passed.
  const earlier = labelLease(node);
  return earlier !== undefined && earlier < (lease ?? Infinity) ? { metadata: { annotations: by } } : undefined;
}

/**
 * Takes the node out of load balancers, and without a lease for good. Gives the time when a drain did so, in
 * milliseconds, or nothing for a node that was out anyway, as members are.
 */
export async function exclude(api: KubeApi, read: KubeNode, lease?: number): Promise<number | undefined> {
  const node = await change(api, read, (each) => exclusion(each, lease));
  return Date.parse(node?.metadata.annotations?.[EXCLUDED_SINCE] ?? '') || undefined;
}

function clearing(node: KubeNode, upToLease: number): Patch | undefined {
  const isOver = (lease?: number): boolean => lease !== undefined && lease <= upToLease;
  const patch: Patch = {};
  if (isOver(taintLease(node))) patch.spec = { taints: otherTaints(node) };
  if (isOver(labelLease(node))) {
    const annotations = { [EXCLUDED_BY]: null, [EXCLUDED_SINCE]: null };
    patch.metadata = { labels: { [EXCLUDED_LABEL]: null }, annotations };
  }
  return patch.spec || patch.metadata ? patch : undefined;
}

/** Takes off the marks of this lease and of earlier ones. */
export async function clearMarks(api: KubeApi, nodes: KubeNode[], upToLease: number): Promise<void> {
  await Promise.all(nodes.map((read) => change(api, read, (node) => clearing(node, upToLease))));
}

/** For an operation that stopped between its drains, or whose drain died with its member. */
export async function clearStaleMarks(agent: AgentContext, nodes: KubeNode[]): Promise<void> {
  const marked = nodes.filter((node) => clearing(node, Infinity));
  if (marked.length === 0) return;
  const newest = await agent.bucket.readJson<LeaseMark>(keys.lease(agent.config.cluster.id));
  if (newest) await KubeApi.use(agent, (api) => clearMarks(api, marked, newest.number - 1));
}
