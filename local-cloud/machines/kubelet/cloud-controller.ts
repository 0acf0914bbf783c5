// The one job of the AWS cloud controller that a cluster cannot start without: it lets new nodes take pods.
import { type Api, unlessStatus } from './api';
import { type List, type Node, UNINITIALIZED } from './objects';

const ZONE_LABEL = 'topology.kubernetes.io/zone';
/** A node has the label once it is initialized. */
const NEW_NODES = `/api/v1/nodes?labelSelector=${encodeURIComponent(`!${ZONE_LABEL}`)}`;

/** Initializes the nodes that wait for it, and returns when there may be more. */
export async function initializeNodes(api: Api, region: string): Promise<void> {
  const { items, metadata } = await api.call<List<Node>>('GET', '/api/v1/nodes');
  for (const node of items) {
    const taints = node.spec.taints?.filter(({ key }) => key !== UNINITIALIZED.key);
    if (taints?.length === node.spec.taints?.length) continue;
    const labels = { [ZONE_LABEL]: node.spec.providerID?.split('/').at(-2), 'topology.kubernetes.io/region': region };
    const patch = { metadata: { resourceVersion: node.metadata.resourceVersion, labels }, spec: { taints } };
    await unlessStatus(api.call('PATCH', `/api/v1/nodes/${node.metadata.name}`, patch), 404, 409);
  }
  await api.changed(NEW_NODES, metadata.resourceVersion, 10);
}
