import type { StackSettings } from '../../stack-settings';
import { actions } from '../identity/documents';
import { passRole } from '../identity/permissions';
import { anywhere, createsTagged, ec2Tagging, onOwned } from '../shared/permissions';
import type { Resource } from '../shared/resource';

const LAUNCHED_WITH = [
  'image',
  'snapshot',
  'subnet',
  'security-group',
  'network-interface',
  'volume',
  'spot-instances-request',
];

export function groupPermissions(stack: StackSettings): ReturnType<Resource['permissions']> {
  return {
    observe: [
      anywhere('autoscaling:DescribeAutoScalingGroups', 'autoscaling:DescribeLifecycleHooks', 'ec2:DescribeInstances'),
    ],
    ensure: [
      anywhere('iam:GetInstanceProfile'),
      createsTagged(stack, ...actions('autoscaling', 'CreateAutoScalingGroup CreateOrUpdateTags')),
      onOwned(
        stack,
        ...actions(
          'autoscaling',
          `UpdateAutoScalingGroup SuspendProcesses ResumeProcesses PutLifecycleHook CreateOrUpdateTags DeleteTags
           AttachLoadBalancerTargetGroups DetachLoadBalancerTargetGroups`,
        ),
      ),
      // Auto Scaling accepts a template only from a caller who could launch it: our template, with our tags.
      onOwned(stack, 'ec2:RunInstances'),
      createsTagged(stack, 'ec2:RunInstances'),
      {
        actions: ['ec2:RunInstances'],
        resources: LAUNCHED_WITH.map((type) => `arn:${stack.partition}:ec2:${stack.region}:*:${type}/*`),
      },
      ...ec2Tagging(stack),
      passRole(stack),
      {
        actions: ['iam:CreateServiceLinkedRole'],
        resources: ['*'],
        conditions: { StringEquals: { 'iam:AWSServiceName': ['autoscaling.amazonaws.com', 'spot.amazonaws.com'] } },
      },
    ],
    remove: [onOwned(stack, 'autoscaling:DeleteAutoScalingGroup', 'ec2:TerminateInstances')],
  };
}
