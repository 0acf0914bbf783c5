import { CreateSecurityGroupCommand, DeleteSecurityGroupCommand, type SecurityGroup } from '@aws-sdk/client-ec2';
import { ec2 } from '../../aws/ec2';
import { createOnce } from '../shared/create-once';
import { type Ec2Seen, ec2Creation, observeEc2, tagSpecifications } from '../shared/ec2-kind';
import { anywhere, createsTagged, ec2Tagging, onEc2Types, onOwned } from '../shared/permissions';
import { keysOf, requiredValue } from '../shared/refs';
import { removeUnlessBlocked } from '../shared/removal';
import { done, type Ref, type Resource } from '../shared/resource';
import { syncEc2Tags, tagDifferences } from '../shared/tag-sync';
import { kubernetesTag, ownerTags } from '../shared/tags';
import { blockerPermission, securityGroupBlockers } from './blockers';
import { securityGroups } from './kinds';
import { SECURITY_GROUP_ROLES, vpcRef } from './refs';

/** The group keeps EC2's default rule that lets everything out. Inbound rules are a resource of their own. */
export interface SecurityGroupProps {
  name: string;
  description: string;
  vpcId: Ref | string;
  tags: Record<string, string>;
}

export const securityGroup: Resource<SecurityGroupProps, Ec2Seen<SecurityGroup>> = {
  kind: 'security-group',

  desired: (cluster) =>
    SECURITY_GROUP_ROLES.map((role) => {
      const key = `security-group/${role}`;
      const vpcId = vpcRef(cluster);
      // The cloud controller needs exactly one group with its tag on each machine, and edits that one.
      const tags = ownerTags(cluster, key, role === 'load-balancer' ? {} : { [kubernetesTag(cluster.id)]: 'owned' });
      return {
        key,
        label: `${role} security group`,
        props: { name: `${role}.${cluster.id}`, description: `Slipway cluster ${cluster.id}: ${role}`, vpcId, tags },
        needs: keysOf(vpcId),
      };
    }),

  observe: (context) => observeEc2(context, 'security-group', securityGroups),

  diff: (context, { props }, { tags }) => tagDifferences(context, props.tags, tags),

  ensure(context, desired) {
    const { key, props } = desired;
    // A name can be taken only once in a VPC, so a repeated call makes no second group.
    const creation = ec2Creation(context, securityGroups, { key, tags: props.tags, repeatable: true }, () =>
      ec2().send(
        new CreateSecurityGroupCommand({
          GroupName: props.name,
          Description: props.description,
          VpcId: requiredValue(context, props.vpcId),
          TagSpecifications: tagSpecifications('security-group', props.tags),
        }),
      ),
    );
    return createOnce(context, desired, creation, async (seen) => {
      await syncEc2Tags(context, props.tags, seen);
      return done;
    });
  },

  remove: (context, seen) =>
    removeUnlessBlocked(
      context,
      seen,
      () => ec2().send(new DeleteSecurityGroupCommand({ GroupId: seen.id })),
      () => securityGroupBlockers(context, seen.id),
    ),

  removeAfter: [
    'instance-group',
    'network-interface',
    'load-balancer',
    'security-rules',
    'kubernetes-interface',
    'kubernetes-security-group',
  ],

  permissions: (stack) => ({
    observe: [anywhere('ec2:DescribeSecurityGroups')],
    ensure: [
      createsTagged(stack, 'ec2:CreateSecurityGroup'),
      onEc2Types(stack, ['vpc'], 'ec2:CreateSecurityGroup'),
      ...ec2Tagging(stack),
    ],
    remove: [onOwned(stack, 'ec2:DeleteSecurityGroup'), blockerPermission],
  }),
};
