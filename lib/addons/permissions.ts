import type { Permission } from '../aws/permission';
import { keys } from '../protocol/layout';
import { listBucket, onObjects } from '../resources/identity/permissions';
import type { StackSettings } from '../stack-settings';

/** What `clusterAddons` needs. */
export function addonPermissions(stack: StackSettings): Permission[] {
  const allowed = stack.allowed.buckets.map((arn) => (arn.includes('/') ? arn : `${arn}/*`));
  return [
    listBucket(stack),
    onObjects(stack, 'GetObject', keys.caCertificate('*'), keys.upload('*', '*')),
    onObjects(stack, 'PutObject', keys.manifest('*', '*')),
    { actions: ['kms:GenerateDataKey'], resources: [stack.keyArn] },
    ...(allowed.length > 0 ? [{ actions: ['s3:GetObject'], resources: allowed }] : []),
  ];
}
