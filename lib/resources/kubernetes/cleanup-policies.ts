// Kubernetes' tag has the cluster's id in its key, which a policy written at deploy time cannot match. So the stack's
// cleanup role has the right to remove things, and each of its sessions gets a policy that names one cluster's tags.
import type { Permission } from '../../aws/permission';
import type { StackSettings } from '../../stack-settings';
import { allow, type PolicyDocument, policyDocument } from '../identity/documents';
import { regionalArn } from '../shared/permissions';
import { RESOURCE_TAG } from '../shared/tags';
import { ownershipTags } from './leftover';

const REMOVALS = [
  { service: 'elasticloadbalancing', type: 'loadbalancer', calls: ['DeleteLoadBalancer'] },
  { service: 'elasticloadbalancing', type: 'targetgroup', calls: ['DeleteTargetGroup'] },
  { service: 'ec2', type: 'security-group', calls: ['DeleteSecurityGroup', 'RevokeSecurityGroupIngress'] },
  { service: 'ec2', type: 'network-interface', calls: ['DeleteNetworkInterface'] },
  { service: 'ec2', type: 'volume', calls: ['DeleteVolume'] },
].map(({ service, type, calls }) => ({ service, type, actions: calls.map((call) => `${service}:${call}`) }));

/** The most that any session can do. What Slipway made, such as an etcd volume, is out of its reach. */
export function cleanupRolePermissions(stack: Pick<StackSettings, 'partition' | 'region' | 'accountId'>): Permission[] {
  return REMOVALS.map(({ service, type, actions }) => ({
    actions,
    resources: [regionalArn(stack, service, `${type}/*`)],
    conditions: { Null: { [`aws:ResourceTag/${RESOURCE_TAG}`]: 'true' } },
  }));
}

/** A session may do only what both this and the role allow. */
export function cleanupSessionPolicy(clusterId: string): PolicyDocument {
  const actions = REMOVALS.flatMap((removal) => removal.actions);
  return policyDocument(
    ownershipTags({ id: clusterId }).map(([key, value]) =>
      allow(actions, '*', { StringEquals: { [`aws:ResourceTag/${key}`]: value } }),
    ),
  );
}

export function assumesCleanupRole({ cleanupRoleArn }: StackSettings): Permission {
  return { actions: ['sts:AssumeRole'], resources: [cleanupRoleArn] };
}
