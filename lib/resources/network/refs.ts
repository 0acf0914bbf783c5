import type { ResolvedSubnet } from '../../store/table/records';
import { type Blueprint, type Ref, ref } from '../shared/resource';

export const SECURITY_GROUP_ROLES = ['control-plane', 'worker', 'load-balancer'] as const;
export type SecurityGroupRole = (typeof SECURITY_GROUP_ROLES)[number];

/** The VPC's id: the user's as it is, or a reference to ours. */
export function vpcRef(cluster: Pick<Blueprint, 'spec'>): Ref | string {
  return cluster.spec.network.vpcId ?? ref('vpc');
}

export function subnetRef(_cluster: Pick<Blueprint, 'spec'>, subnet: ResolvedSubnet): Ref | string {
  return subnet.id ?? ref(`subnet/${subnet.name}`);
}

export function securityGroupRef(role: SecurityGroupRole): Ref {
  return ref(`security-group/${role}`);
}
