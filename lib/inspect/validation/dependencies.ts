// What a cluster depends on and does not own: its images and its KMS keys. Its machines run on without them, so their
// loss would otherwise show only when a machine has to be replaced.
import type { Permission } from '../../aws/permission';
import { anywhere } from '../../resources/shared/permissions';
import type { ReadContext } from '../../resources/shared/resource';
import { machineGroups } from '../../spec/groups';
import { checkKeys, keyPermissions, type Verdict } from '../preflight/keys';
import { lostImages } from '../preflight/launchable';

/** The name of the `Unchecked` failure that stands for this check when it fails. */
export const DEPENDENCIES = 'images and keys';

export const dependencyPermissions: Permission[] = [anywhere('ec2:DescribeImages'), ...keyPermissions];

/** It throws if AWS does not say. */
export async function checkDependencies(context: ReadContext): Promise<Verdict> {
  const { cluster } = context;
  const [images, keys] = await Promise.all([lostImages(cluster, machineGroups(cluster.spec)), checkKeys(context)]);
  const lost = images.map(({ pool, message }) => ({ kind: 'Image', name: pool, message }));
  return { ...keys, failures: [...keys.failures, ...lost] };
}
