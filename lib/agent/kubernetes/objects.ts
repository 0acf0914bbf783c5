// The parts of Kubernetes' objects that the agent reads.
import { Document } from 'yaml';
import { quoteForGo } from '../../spec/go-yaml';
import type { AgentContext } from '../base/context';

export interface KubeNode {
  metadata: {
    name: string;
    resourceVersion?: string;
    labels?: Record<string, string>;
    annotations?: Record<string, string>;
  };
  spec: { providerID?: string; unschedulable?: boolean; taints?: { key: string; value?: string; effect?: string }[] };
  status: {
    conditions?: { type: string; status: string; message?: string; lastTransitionTime?: string }[];
    volumesAttached?: { name: string }[];
    nodeInfo?: { kubeletVersion?: string };
  };
}

export const FIELD_MANAGER = 'slipway-agent';
export const REQUEST_TIMEOUT = '--request-timeout=20s';

/** Lists by API path, which spares kubectl its discovery calls. */
export async function listObjects<T>({ kubectl }: AgentContext, path: string): Promise<T[]> {
  return (JSON.parse(await kubectl(['get', `--raw=${path}`, REQUEST_TIMEOUT])) as { items: T[] }).items;
}

export function listNodes(agent: AgentContext): Promise<KubeNode[]> {
  return listObjects(agent, '/api/v1/nodes');
}

export function instanceIdOf(node: KubeNode): string | undefined {
  return /\/(i-[0-9a-z]+)$/.exec(node.spec.providerID ?? '')?.[1];
}

export async function deleteNodes({ kubectl }: AgentContext, nodes: KubeNode[]): Promise<string[]> {
  const names = nodes.map((node) => node.metadata.name);
  if (names.length > 0) await kubectl(['delete', 'node', ...names, '--ignore-not-found', '--wait=false']);
  return names;
}

export async function applyObject({ kubectl }: AgentContext, object: object): Promise<void> {
  const flags = ['--server-side', '--force-conflicts', `--field-manager=${FIELD_MANAGER}`, '--validate=false'];
  await kubectl(['apply', ...flags, '--filename=-', REQUEST_TIMEOUT], { input: JSON.stringify(object) });
}

/** Kubernetes reads YAML 1.1, in which a bare `no` or `on` is not text. */
export function toYaml(...documents: object[]): string {
  return documents
    .map((document) => new Document(document, { version: '1.1', aliasDuplicateObjects: false }))
    .map((document) => quoteForGo(document).toString({ lineWidth: 0 }))
    .join('---\n');
}
