// A kubelet may not give itself the labels that Kubernetes reserves, so the control plane sets those.
import { sharedPrefix } from '../../protocol/layout';
import type { MachineConfig } from '../../protocol/machine-config';
import type { AgentContext } from '../base/context';
import { liveInstances } from '../base/instances';
import { deleteNodes, type KubeNode, listNodes } from './objects';

export const CONTROL_PLANE_LABEL = 'node-role.kubernetes.io/control-plane';
export const GROUP_LABEL = 'slipway.io/group';
/** The start of the hash of a worker's configuration, while it waits for labels from there. */
export const PENDING_LABEL = 'slipway.io/labels-from';

const RESERVED = /^([^/]*\.)?(kubernetes|k8s)\.io\//;
const OPEN_TO_KUBELETS = /^([^/]*\.)?(kubelet|node)\.kubernetes\.io\//;

export function splitLabels(labels: Record<string, string>): Record<'own' | 'restricted', Record<string, string>> {
  const isRestricted = (key: string): boolean => RESERVED.test(key) && !OPEN_TO_KUBELETS.test(key);
  const entries = Object.entries(labels);
  return {
    own: Object.fromEntries(entries.filter(([key]) => !isRestricted(key))),
    restricted: Object.fromEntries(entries.filter(([key]) => isRestricted(key))),
  };
}

async function label({ kubectl }: AgentContext, node: string, labels: Record<string, string | null>): Promise<void> {
  await kubectl(['patch', 'node', node, '--type=merge', `--patch=${JSON.stringify({ metadata: { labels } })}`]);
}

/** Labels this member's node, and deletes those of the machines that it replaces. False until it has registered. */
export async function markMember(agent: AgentContext): Promise<boolean> {
  const { config, identity } = agent;
  const nodes = await listNodes(agent);
  const isOwn = (node: KubeNode): boolean => node.metadata.name === identity.instanceId;
  await deleteNodes(
    agent,
    nodes.filter((node) => node.metadata.labels?.[GROUP_LABEL] === config.group && !isOwn(node)),
  );
  if (!nodes.some(isOwn)) return false;
  await label(agent, identity.instanceId, {
    [CONTROL_PLANE_LABEL]: '',
    'node.kubernetes.io/exclude-from-external-load-balancers': '',
    ...splitLabels(config.labels).restricted,
  });
  return true;
}

export async function labelWorkers(agent: AgentContext, nodes: KubeNode[]): Promise<void> {
  const pending = nodes.filter((node) => node.metadata.labels?.[PENDING_LABEL]);
  if (pending.length === 0) return;
  const { bucket } = agent;
  const folder = `${sharedPrefix(agent.config.cluster.id)}config/`;
  const [stored, instances] = await Promise.all([bucket.list(folder), liveInstances(agent)]);

  for (const { key } of stored) {
    const asking = pending.filter((node) => key.startsWith(`${folder}${node.metadata.labels?.[PENDING_LABEL]}`));
    const config = asking.length > 0 ? await bucket.readJson<MachineConfig>(key) : undefined;
    if (!config) continue;
    // EC2 says which group a machine is in. Its own word would let it take another group's labels.
    for (const { metadata } of asking.filter((node) => instances.get(node.metadata.name)?.group === config.group)) {
      await label(agent, metadata.name, { ...splitLabels(config.labels).restricted, [PENDING_LABEL]: null });
    }
  }
}
