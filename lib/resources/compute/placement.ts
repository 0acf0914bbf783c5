// Where a group's machines run, in which version, and what they are tagged with. Pure.

import type { Member } from '../../protocol/machine-config';
import { type MachineGroup, subnetsOfGroup } from '../../spec/groups';
import type { ClusterSpec } from '../../spec/schema';
import type { Resolved, ResolvedSubnet } from '../../store/table/records';
import { ROLE_TAG } from '../identity/names';
import { type Blueprint, ref } from '../shared/resource';
import { ownerTags } from '../shared/tags';
import type { WithRefs } from './with-refs';

export interface Placed {
  spec: ClusterSpec;
  resolved: Pick<Resolved, 'subnets' | 'memberSubnets'>;
}

/** A member stays in the subnet that it was first given, since its interface and its volume cannot move. */
export function subnetsOf({ spec, resolved }: Placed, group: MachineGroup): ResolvedSubnet[] {
  const kept = resolved.subnets.find(({ name }) => name === resolved.memberSubnets?.[group.name]);
  return kept ? [kept] : subnetsOfGroup(spec, group, resolved.subnets);
}

/** The exact version of Kubernetes that the machines of this group or pool are to run. */
export function versionOfGroup({ kubernetesVersion, heldVersions = {} }: Resolved, name: string): string {
  return (Object.hasOwn(heldVersions, name) && heldVersions[name]) || kubernetesVersion;
}

export function memberSubnet(cluster: Placed, member: MachineGroup): ResolvedSubnet {
  const [subnet] = subnetsOf(cluster, member);
  if (!subnet) throw new Error(`Preflight gave ${member.name} no subnet.`);
  return subnet;
}

/** Those that have a subnet: all of them, once preflight has passed. */
export function placed(cluster: Placed, groups: MachineGroup[]): MachineGroup[] {
  return groups.filter((group) => subnetsOf(cluster, group).length > 0);
}

/** In a public subnet, a machine has no way out but an address of its own. */
export function hasPublicAddress(cluster: Placed, group: MachineGroup): boolean {
  return subnetsOf(cluster, group).some(({ type }) => type === 'public');
}

export function memberOf(cluster: Placed, member: MachineGroup): WithRefs<Member> {
  return {
    name: member.name,
    zone: memberSubnet(cluster, member).zone,
    address: ref(`network-interface/${member.name}`, 'address'),
    etcdVolumeId: ref(`etcd-volume/${member.name}`),
  };
}

export function memberNeeds({ name }: MachineGroup): string[] {
  return [`network-interface/${name}`, `etcd-volume/${name}`];
}

/** The tags of the group's resource of this kind. */
export function groupTags(
  cluster: Blueprint,
  kind: string,
  group: MachineGroup,
  more: Record<string, string> = {},
): Record<string, string> {
  const Name = cluster.spec.tags.Name ?? `${cluster.id}/${group.name}`;
  return ownerTags(cluster, `${kind}/${group.name}`, { Name, ...more, [ROLE_TAG]: group.role });
}
