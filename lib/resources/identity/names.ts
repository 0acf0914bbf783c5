import type { MachineRole } from '../../protocol/machine-config';
import type { MachineFields } from '../../spec/schema';
import type { StackSettings } from '../../stack-settings';
import type { Blueprint } from '../shared/resource';
import { ownerTags } from '../shared/tags';

/** On roles, instances and groups. The boundary reads it from the role. */
export const ROLE_TAG = 'slipway:role';

type Account = Pick<StackSettings, 'partition' | 'accountId'>;

export function iamArn({ partition, accountId }: Account, resource: string): string {
  return `arn:${partition}:iam::${accountId}:${resource}`;
}

export function bucketArn({ partition }: Pick<StackSettings, 'partition'>, bucket: string, key?: string): string {
  return `arn:${partition}:s3:::${bucket}${key === undefined ? '' : `/${key}`}`;
}

/** IAM lists by path and never by tag, so each cluster has folders of its own. */
export function iamPath({ stack, id }: Pick<Blueprint, 'stack' | 'id'>, folder: 'machines' | 'pods'): string {
  if (!id) throw new Error('Refusing to select roles without a cluster id.');
  return `${stack.rolePath}${id}/${folder}/`;
}

/** Without our `Name`, which IAM would take for a duplicate of a user's `name`. */
export function iamTags(cluster: Blueprint, key: string, more: Record<string, string> = {}): Record<string, string> {
  const tags = Object.entries(ownerTags(cluster, key, more));
  return Object.fromEntries(tags.filter(([name]) => name !== 'Name' || name in cluster.spec.tags));
}

/** What follows `role/` and `instance-profile/` in the keys of these machines. A borrowed profile has neither. */
export function identityOf(role: MachineRole, groupName: string, fields: MachineFields): string | undefined {
  if (fields.instanceProfile) return undefined;
  return role === 'worker' && fields.policyArns.length > 0 ? `worker-${groupName}` : role;
}

export function profileName(nameOrArn: string): string {
  return nameOrArn.slice(nameOrArn.lastIndexOf('/') + 1);
}

/** Splits `s3://bucket/folder/`. The prefix is empty or ends in a slash. */
export function s3Folder(url: string): { bucket: string; prefix: string } {
  const [bucket = '', ...folders] = url.replace(/^s3:\/\//, '').split('/');
  return { bucket, prefix: folders.flatMap((folder) => (folder ? [`${folder}/`] : [])).join('') };
}
