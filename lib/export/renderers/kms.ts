import type { Blueprint } from '../../resources/shared/resource';

/** EC2 takes a key's id or alias, and the provider only an ARN. */
export function keyArn({ stack }: Blueprint, key: string): string {
  if (key.startsWith('arn:')) return key;
  const resource = key.startsWith('alias/') ? key : `key/${key}`;
  return `arn:${stack.partition}:kms:${stack.region}:${stack.accountId}:${resource}`;
}
