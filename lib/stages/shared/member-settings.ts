import type { Permission } from '../../aws/permission';
import { keys } from '../../protocol/layout';
import type { ControlPlaneSettings } from '../../protocol/machine-config';
import { canonicalJson } from '../../resources/identity/documents';
import { onObjects } from '../../resources/identity/permissions';
import type { ReadContext } from '../../resources/shared/resource';
import type { StackSettings } from '../../stack-settings';
import { readRecord } from '../../store/bucket/records';

/** Changes what members read, without waiting for the stage that writes all of it. */
export async function amendSettings(
  { cluster, bucket }: Pick<ReadContext, 'cluster' | 'bucket'>,
  change: Partial<ControlPlaneSettings>,
): Promise<void> {
  const stored = await readRecord<ControlPlaneSettings>(bucket, keys.settings(cluster.id));
  if (stored) await bucket.write(keys.settings(cluster.id), canonicalJson({ ...stored, ...change }));
}

export const amendSettingsPermission = (stack: StackSettings): Permission =>
  onObjects(stack, 'GetObject PutObject', keys.settings('*'));
