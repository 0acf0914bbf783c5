import type { Permission } from '../../aws/permission';
import { keys, publicPrefix } from '../../protocol/layout';
import type { StackSettings } from '../../stack-settings';

const bucketArn = (stack: StackSettings): string => `arn:${stack.partition}:s3:::${stack.bucket}`;

/** What the `credential` function may do. */
export function credentialPermissions(stack: StackSettings): Permission[] {
  const { partition, region, accountId } = stack;
  return [
    {
      actions: ['dynamodb:GetItem'],
      resources: [`arn:${partition}:dynamodb:${region}:${accountId}:table/${stack.table}`],
    },
    // Without it, S3 answers a missing key with a refusal.
    { actions: ['s3:ListBucket'], resources: [bucketArn(stack)] },
    { actions: ['s3:GetObject'], resources: [`${bucketArn(stack)}/${keys.userCa('*')}`] },
    { actions: ['kms:Decrypt'], resources: [stack.keyArn] },
  ];
}

/** What the `issuer` function, which anyone can call, may do. */
export function issuerPermissions(stack: StackSettings): Permission[] {
  return [
    { actions: ['s3:ListBucket'], resources: [bucketArn(stack)] },
    { actions: ['s3:GetObject'], resources: [`${bucketArn(stack)}/${publicPrefix('*')}*`] },
  ];
}
