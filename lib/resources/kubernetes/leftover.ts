// What Kubernetes made is never desired or changed here. It is only found, and removed with the cluster.
import { CONTROLLER_TAG } from '../identity/addon-statements';
import { type Ec2Kind, type Ec2Seen, filter, listEc2 } from '../shared/ec2-kind';
import { together } from '../shared/pages';
import type { Blueprint, Observed, ReadContext, Resource } from '../shared/resource';
import { kubernetesTag, RESOURCE_TAG } from '../shared/tags';

/** The cloud controller's and the EBS driver's tag, and the AWS Load Balancer Controller's. */
export function ownershipTags({ id }: Pick<Blueprint, 'id'>): [string, string][] {
  if (!id) throw new Error('Refusing to select resources without a cluster id.');
  return [
    [kubernetesTag(id), 'owned'],
    [CONTROLLER_TAG, id],
  ];
}

export function madeByKubernetes(cluster: Pick<Blueprint, 'id'>, tags: Record<string, string>): boolean {
  return !(RESOURCE_TAG in tags) && ownershipTags(cluster).some(([key, value]) => tags[key] === value);
}

/** `ways` is how many of the ownership tags this kind can carry. */
export async function listLeftovers<Item>(
  { cluster }: ReadContext,
  kind: Ec2Kind<Item>,
  ways = 1,
): Promise<Ec2Seen<Item>[]> {
  const tags = ownershipTags(cluster).slice(0, ways);
  const lists = await together(tags.map(([key, value]) => listEc2(kind, [filter(`tag:${key}`, value)])));
  const unique = new Map(lists.flat().map((seen) => [seen.id, seen]));
  return [...unique.values()].filter((seen) => madeByKubernetes(cluster, seen.tags));
}

export function leftover<Seen extends Observed>(
  parts: Omit<Resource<never, Seen>, 'desired' | 'diff' | 'ensure'>,
): Resource<never, Seen> {
  return {
    ...parts,
    desired: () => [],
    diff: () => [],
    ensure: () => Promise.reject(new Error(`Only Kubernetes makes a ${parts.kind}.`)),
  };
}
