// What Kubernetes' own controllers need. They run on the control plane, with its role.
import type { StackSettings } from '../../stack-settings';
import { regionalArn } from '../shared/permissions';
import { CLUSTER_ID_TAG, kubernetesTag } from '../shared/tags';
import { actions, allow, type Statement } from './documents';
import { ROLE_TAG } from './names';

/** `older` gives what release 0.1.0 granted, by which the roles that it made are recognised. */
export type Edition = 'current' | 'older';

/** Patterns, because a role's policy has little room. */
const BALANCER_WRITES = 'AddTags Apply* Attach* Configure* Create* Delete* Deregister* Detach* Modify* Register* Set*';
const OLDER_BALANCER_WRITES = `AddTags ApplySecurityGroupsToLoadBalancer AttachLoadBalancerToSubnets ConfigureHealthCheck
  CreateListener CreateLoadBalancerListeners CreateLoadBalancerPolicy DeleteListener DeleteLoadBalancer
  DeleteLoadBalancerListeners DeleteTargetGroup DeregisterInstancesFromLoadBalancer DeregisterTargets
  DetachLoadBalancerFromSubnets ModifyListener ModifyLoadBalancerAttributes ModifyTargetGroup ModifyTargetGroupAttributes
  RegisterInstancesWithLoadBalancer RegisterTargets SetLoadBalancerPoliciesForBackendServer
  SetLoadBalancerPoliciesOfListener SetSecurityGroups`;

/** Its writes go by a tag whose key holds the id. IAM has no patterns for keys, so without an id it can only read. */
export function cloudControllerStatements(
  stack: StackSettings,
  id: string | undefined,
  edition: Edition = 'current',
): Statement[] {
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
        ...actions('elasticloadbalancing', edition === 'older' ? OLDER_BALANCER_WRITES : BALANCER_WRITES),
      ],
      '*',
      { StringEquals: { [`aws:ResourceTag/${kubernetesTag(id)}`]: 'owned' } },
    ),
    allow(['iam:CreateServiceLinkedRole'], '*', {
      StringEquals: { 'iam:AWSServiceName': 'elasticloadbalancing.amazonaws.com' },
    }),
  ];
}

interface Storage {
  volumes: string;
  snapshots: string;
  /** Conditions on the cluster's tag: in the request, and on the resource. */
  requested: Record<string, string>;
  owned: Record<string, string>;
}

function storageOf(stack: StackSettings, id: string): Storage {
  // The driver gives volumes both tags, and snapshots the first.
  const [tag, value] = id.includes('?') ? ['KubernetesCluster', id] : [kubernetesTag(id), 'owned'];
  return {
    volumes: regionalArn(stack, 'ec2', 'volume/*'),
    snapshots: `arn:${stack.partition}:ec2:${stack.region}:*:snapshot/*`,
    requested: { [`aws:RequestTag/${tag}`]: value },
    owned: { [`aws:ResourceTag/${tag}`]: value },
  };
}

const STORAGE_READS =
  'DescribeSnapshots DescribeTags DescribeVolumes DescribeVolumesModifications DescribeVolumeStatus';
const STORAGE_WRITES = 'AttachVolume DetachVolume ModifyVolume DeleteVolume CreateVolume CreateSnapshot DeleteSnapshot';

/** The EBS CSI driver, which is told the cluster's id. `id` may be a pattern. */
export function storageStatements(stack: StackSettings, id: string, edition: Edition = 'current'): Statement[] {
  const storage = storageOf(stack, id);
  if (edition === 'older') return olderStorageStatements(storage);
  const { volumes, snapshots, requested, owned } = storage;
  const probe = { 'aws:RequestTag/CSIVolumeName': 'IopsLimitDryRun' };
  return [
    allow(actions('ec2', STORAGE_READS)),
    allow(actions('ec2', 'CreateVolume CopyVolumes'), volumes, { StringLike: requested }),
    allow(['ec2:CreateSnapshot'], snapshots, { StringLike: requested }),
    allow(['ec2:CreateTags'], '*', {
      StringLike: { ...requested, 'ec2:CreateAction': ['CreateVolume', 'CopyVolumes', 'CreateSnapshot'] },
    }),
    allow(
      actions('ec2', `${STORAGE_WRITES} CopyVolumes EnableFastSnapshotRestores LockSnapshot`),
      [volumes, snapshots],
      {
        StringLike: owned,
      },
    ),
    // An attributes class changes tags. Those that say whose a volume is decide what a delete removes.
    allow(actions('ec2', 'CreateTags DeleteTags'), volumes, {
      StringLike: owned,
      Null: { 'aws:TagKeys': 'false' },
      'ForAllValues:StringNotLike': { 'aws:TagKeys': ['kubernetes.io/cluster/*', 'KubernetesCluster', 'slipway:*'] },
    }),
    // It learns a type's greatest IOPS from the error of a dry run.
    allow(['ec2:CreateVolume'], volumes, { StringEquals: probe }),
    allow(['ec2:CreateTags'], '*', {
      StringEquals: { ...probe, 'ec2:CreateAction': 'CreateVolume' },
      'ForAllValues:StringEquals': { 'aws:TagKeys': 'CSIVolumeName' },
    }),
  ];
}

function olderStorageStatements({ volumes, snapshots, requested, owned }: Storage): Statement[] {
  return [
    allow(actions('ec2', STORAGE_READS)),
    allow(['ec2:CreateVolume'], volumes, { StringLike: requested }),
    allow(['ec2:CreateSnapshot'], snapshots, { StringLike: requested }),
    allow(['ec2:CreateTags'], [volumes, snapshots], {
      StringLike: requested,
      StringEquals: { 'ec2:CreateAction': ['CreateVolume', 'CreateSnapshot'] },
    }),
    allow(actions('ec2', STORAGE_WRITES), [volumes, snapshots], { StringLike: owned }),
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
