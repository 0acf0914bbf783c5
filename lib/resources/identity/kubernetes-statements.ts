// What Kubernetes' own controllers need. They run on the control plane, with its role.
import type { StackSettings } from '../../stack-settings';
import { regionalArn } from '../shared/permissions';
import { CLUSTER_ID_TAG, kubernetesTag } from '../shared/tags';
import { actions, allow, type Statement } from './documents';
import { ROLE_TAG } from './names';

/** Its writes go by a tag whose key holds the id. IAM has no patterns for keys, so without an id it can only read. */
export function cloudControllerStatements(stack: StackSettings, id: string | undefined): Statement[] {
  const reads = allow([
    ...actions(
      'ec2',
      `DescribeAvailabilityZones DescribeInstances DescribeInstanceTopology DescribeInternetGateways DescribeRegions
       DescribeRouteTables DescribeSecurityGroups DescribeSubnets DescribeVpcs`,
    ),
    'elasticloadbalancing:Describe*',
  ]);
  if (!id) return [reads];

  const requested = { [`aws:RequestTag/${kubernetesTag(id)}`]: 'owned' };
  const creates = actions('elasticloadbalancing', 'CreateLoadBalancer CreateTargetGroup CreateListener');
  return [
    reads,
    allow([...creates, 'ec2:CreateSecurityGroup'], '*', { StringEquals: requested }),
    allow(['ec2:CreateSecurityGroup'], `arn:${stack.partition}:ec2:${stack.region}:*:vpc/*`),
    allow(['ec2:CreateTags'], '*', { StringEquals: { ...requested, 'ec2:CreateAction': 'CreateSecurityGroup' } }),
    allow(['elasticloadbalancing:AddTags'], '*', {
      StringEquals: requested,
      Null: { 'elasticloadbalancing:CreateAction': 'false' },
    }),
    allow(
      [
        ...actions('ec2', 'AuthorizeSecurityGroupIngress RevokeSecurityGroupIngress DeleteSecurityGroup'),
        ...actions(
          'elasticloadbalancing',
          `AddTags ApplySecurityGroupsToLoadBalancer AttachLoadBalancerToSubnets ConfigureHealthCheck CreateListener
           CreateLoadBalancerListeners CreateLoadBalancerPolicy DeleteListener DeleteLoadBalancer
           DeleteLoadBalancerListeners DeleteTargetGroup DeregisterInstancesFromLoadBalancer DeregisterTargets
           DetachLoadBalancerFromSubnets ModifyListener ModifyLoadBalancerAttributes ModifyTargetGroup
           ModifyTargetGroupAttributes RegisterInstancesWithLoadBalancer RegisterTargets
           SetLoadBalancerPoliciesForBackendServer SetLoadBalancerPoliciesOfListener SetSecurityGroups`,
        ),
      ],
      '*',
      { StringEquals: { [`aws:ResourceTag/${kubernetesTag(id)}`]: 'owned' } },
    ),
    allow(['iam:CreateServiceLinkedRole'], '*', {
      StringEquals: { 'iam:AWSServiceName': 'elasticloadbalancing.amazonaws.com' },
    }),
  ];
}

/** The EBS CSI driver, which is told the cluster's id. `id` may be a pattern. */
export function storageStatements(stack: StackSettings, id: string): Statement[] {
  // The driver gives volumes both tags, and snapshots the first.
  const [tag, value] = id.includes('?') ? ['KubernetesCluster', id] : [kubernetesTag(id), 'owned'];
  const requested = { [`aws:RequestTag/${tag}`]: value };
  const volumes = regionalArn(stack, 'ec2', 'volume/*');
  const snapshots = `arn:${stack.partition}:ec2:${stack.region}:*:snapshot/*`;
  return [
    allow(
      actions(
        'ec2',
        'DescribeSnapshots DescribeTags DescribeVolumes DescribeVolumesModifications DescribeVolumeStatus',
      ),
    ),
    allow(['ec2:CreateVolume'], volumes, { StringLike: requested }),
    allow(['ec2:CreateSnapshot'], snapshots, { StringLike: requested }),
    allow(['ec2:CreateTags'], [volumes, snapshots], {
      StringLike: requested,
      StringEquals: { 'ec2:CreateAction': ['CreateVolume', 'CreateSnapshot'] },
    }),
    allow(
      actions('ec2', 'AttachVolume DetachVolume ModifyVolume DeleteVolume CreateVolume CreateSnapshot DeleteSnapshot'),
      [volumes, snapshots],
      { StringLike: { [`aws:ResourceTag/${tag}`]: value } },
    ),
  ];
}

/** The cluster autoscaler. `id` may be a pattern. */
export function autoscalerStatements(id: string): Statement[] {
  return [
    allow([
      ...actions(
        'autoscaling',
        `DescribeAutoScalingGroups DescribeAutoScalingInstances DescribeLaunchConfigurations DescribeScalingActivities
         DescribeTags`,
      ),
      ...actions('ec2', 'DescribeImages DescribeInstanceTypes DescribeLaunchTemplateVersions'),
    ]),
    allow(actions('autoscaling', 'SetDesiredCapacity TerminateInstanceInAutoScalingGroup'), '*', {
      StringLike: { [`aws:ResourceTag/${CLUSTER_ID_TAG}`]: id, [`aws:ResourceTag/${ROLE_TAG}`]: 'worker' },
    }),
  ];
}
