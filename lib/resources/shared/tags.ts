import { CLUSTER_ID_TAG, RESOURCE_TAG } from '../../spec/values/terms';
import type { Blueprint } from './resource';

export { CLUSTER_ID_TAG, RESOURCE_TAG };
export const CLUSTER_NAME_TAG = 'slipway:cluster-name';
export const STACK_TAG = 'slipway:stack';

export interface Tag {
  Key?: string;
  Value?: string;
}

/** The tag by which Kubernetes knows its resources, and marks those that it makes. */
export function kubernetesTag(clusterId: string): string {
  return `kubernetes.io/cluster/${clusterId}`;
}

/** The tags of everything that a cluster owns. Ours come last, so that a user's cannot replace them. */
export function ownerTags(cluster: Blueprint, key: string, more: Record<string, string> = {}): Record<string, string> {
  return {
    Name: `${cluster.id}/${key}`,
    ...cluster.spec.tags,
    ...more,
    [STACK_TAG]: cluster.stack.name,
    [CLUSTER_NAME_TAG]: cluster.name,
    [CLUSTER_ID_TAG]: cluster.id,
    [RESOURCE_TAG]: key,
  };
}

export function tagList(tags: Record<string, string>): { Key: string; Value: string }[] {
  return Object.entries(tags).map(([Key, Value]) => ({ Key, Value }));
}

export function tagMap(tags: Tag[] = []): Record<string, string> {
  return Object.fromEntries(tags.flatMap(({ Key, Value }) => (Key === undefined ? [] : [[Key, Value ?? '']])));
}
