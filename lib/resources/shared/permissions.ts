// Statements of the same shape differ only in their actions, so the stack can merge them into a small policy.

import type { Permission } from '../../aws/permission';
import type { StackSettings } from '../../stack-settings';
import type { Resource } from './resource';
import { STACK_TAG } from './tags';

export function regionalArn(
  { partition, region, accountId }: Pick<StackSettings, 'partition' | 'region' | 'accountId'>,
  service: string,
  resource = '*',
): string {
  return `arn:${partition}:${service}:${region}:${accountId}:${resource}`;
}

/** For calls that IAM cannot limit to a resource, such as EC2's and ELB's Describe calls. */
export function anywhere(...actions: string[]): Permission {
  return { actions, resources: ['*'] };
}

/** Allows the actions on what this stack has tagged as its own. */
export function onOwned(stack: StackSettings, ...actions: string[]): Permission {
  return { actions, resources: ['*'], conditions: { StringEquals: { [`aws:ResourceTag/${STACK_TAG}`]: stack.name } } };
}

/** Allows creating what the same call tags as this stack's. Parents, such as a subnet's VPC, need `onEc2Types`. */
export function createsTagged(stack: StackSettings, ...actions: string[]): Permission {
  return { actions, resources: ['*'], conditions: { StringEquals: { [`aws:RequestTag/${STACK_TAG}`]: stack.name } } };
}

/** Allows the actions on any EC2 resource of these types, whoever owns it: another account may share its VPC. */
export function onEc2Types(stack: StackSettings, types: string[], ...actions: string[]): Permission {
  return { actions, resources: types.map((type) => regionalArn({ ...stack, accountId: '*' }, 'ec2', `${type}/*`)) };
}

/** Tags may be given in a create call, and changed on what is ours: nothing else can be tagged into our hands. */
export function ec2Tagging(stack: StackSettings): Permission[] {
  return [
    { actions: ['ec2:CreateTags'], resources: ['*'], conditions: { StringLike: { 'ec2:CreateAction': '*' } } },
    onOwned(stack, 'ec2:CreateTags', 'ec2:DeleteTags'),
  ];
}

export function onOurGroups(stack: StackSettings, ...actions: string[]): Permission {
  return {
    actions: actions.map((action) => `autoscaling:${action}`),
    resources: ['*'],
    conditions: { StringEquals: { [`aws:ResourceTag/${STACK_TAG}`]: stack.name } },
  };
}

export function ofResources(
  stack: StackSettings,
  resources: Resource[],
  ...uses: ('observe' | 'ensure' | 'remove')[]
): Permission[] {
  return resources.flatMap((resource) => uses.flatMap((use) => resource.permissions(stack)[use]));
}
