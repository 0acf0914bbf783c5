import type { Permission } from '../../aws/permission';
import type { StackSettings } from '../../stack-settings';
import { anywhere } from '../shared/permissions';
import type { Resource } from '../shared/resource';
import { actions } from './documents';
import { bucketArn, iamArn } from './names';

type Permissions = ReturnType<Resource['permissions']>;

// Reads are not held to our path: IAM would answer "denied" for a name that does not exist.

function onOurs(stack: StackSettings, type: 'role' | 'instance-profile', names: string): Permission {
  return { actions: actions('iam', names), resources: [iamArn(stack, `${type}${stack.rolePath}*`)] };
}

export function rolePermissions(stack: StackSettings): Permissions {
  const reads = anywhere(...actions('iam', 'ListRoles GetRole GetRolePolicy ListAttachedRolePolicies'));
  const { boundaries, statementBoundaries = [] } = stack.allowed;
  const bounded = { 'iam:PermissionsBoundary': [stack.boundaryArn, ...boundaries, ...statementBoundaries] };
  const attach: Permission = {
    ...onOurs(stack, 'role', 'AttachRolePolicy'),
    conditions: { StringLike: { ...bounded, 'iam:PolicyARN': stack.allowed.policies } },
  };
  return {
    observe: [reads],
    ensure: [
      reads,
      {
        ...onOurs(stack, 'role', 'CreateRole PutRolePermissionsBoundary PutRolePolicy'),
        conditions: { StringLike: bounded },
      },
      ...(stack.allowed.policies.length > 0 ? [attach] : []),
      onOurs(stack, 'role', 'DeleteRolePolicy DetachRolePolicy UpdateAssumeRolePolicy TagRole UntagRole'),
    ],
    remove: [
      reads,
      anywhere('iam:ListRolePolicies'),
      onOurs(stack, 'role', 'DetachRolePolicy DeleteRolePolicy DeleteRole'),
    ],
  };
}

/** Our roles, and those that the stack's owner allows, to machines only. */
export function passRole(stack: StackSettings): Permission {
  return {
    actions: ['iam:PassRole'],
    resources: [iamArn(stack, `role${stack.rolePath}*`), ...stack.allowed.roles],
    conditions: { StringLike: { 'iam:PassedToService': ['ec2.amazonaws.com*', 'autoscaling.amazonaws.com'] } },
  };
}

export function profilePermissions(stack: StackSettings): Permissions {
  const reads = anywhere('iam:ListInstanceProfiles', 'iam:GetInstanceProfile');
  const writes = `CreateInstanceProfile AddRoleToInstanceProfile RemoveRoleFromInstanceProfile TagInstanceProfile
    UntagInstanceProfile`;
  return {
    observe: [reads],
    ensure: [reads, onOurs(stack, 'instance-profile', writes), passRole(stack)],
    remove: [reads, onOurs(stack, 'instance-profile', 'RemoveRoleFromInstanceProfile DeleteInstanceProfile')],
  };
}

export function listBucket(stack: StackSettings): Permission {
  return { actions: ['s3:ListBucket'], resources: [bucketArn(stack, stack.bucket)] };
}

/** `names` are S3 actions, and `patterns` keys of the stack's bucket. */
export function onObjects(stack: StackSettings, names: string, ...patterns: string[]): Permission {
  return { actions: actions('s3', names), resources: patterns.map((key) => bucketArn(stack, stack.bucket, key)) };
}
