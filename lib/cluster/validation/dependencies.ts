// What a cluster depends on and does not own: its images and its KMS keys. Its machines run on without them, so their
// loss would otherwise show only when a machine has to be replaced.
import type { KeyMetadata } from '@aws-sdk/client-kms';
import { isDenied } from '../../aws/errors';
import type { Permission } from '../../aws/permission';
import { volumes } from '../../resources/compute/kinds';
import type { ReadContext } from '../../resources/resource';
import { findEc2 } from '../../resources/shared/ec2-kind';
import { storedIds } from '../../resources/shared/keys';
import { together } from '../../resources/shared/pages';
import { anywhere } from '../../resources/shared/permissions';
import { machineGroups } from '../../spec/groups';
import type { ValidationFailure } from '../../store/table/records';
import { lostImages } from '../preflight/launchable';
import { findKey, volumeKeyUses } from '../preflight/machines-borrowed';
import { few } from '../workflow/causes';

/** The name of the `Unchecked` failure that stands for this look when it fails. */
export const DEPENDENCIES = 'images and keys';

export const dependencyPermissions: Permission[] = [
  anywhere('ec2:DescribeImages', 'ec2:DescribeVolumes', 'kms:DescribeKey'),
];

interface KeyUse {
  keyId: string;
  /** What the key encrypts. */
  of: string;
}

/** A volume keeps the key that it was made with, whatever the account's default or an alias has become since. */
async function etcdKeyUses(context: ReadContext): Promise<KeyUse[]> {
  const found = await together([...storedIds(context, 'etcd-volume').keys()].map((id) => findEc2(volumes, id)));
  return found.flatMap((seen) => (seen?.item.KmsKeyId ? { keyId: seen.item.KmsKeyId, of: "etcd's volumes" } : []));
}

function keyProblem(key: KeyMetadata | undefined): { state: string; remedy: string } | undefined {
  if (!key) {
    const remedy = 'An alias can be made again. What a deleted key encrypted is lost once its machines stop';
    return { state: 'does not exist', remedy };
  }
  const run = (verb: string): string => `\`aws kms ${verb} --key-id ${key.Arn}\``;
  switch (key.KeyState) {
    // A key can be used while its primary Region changes.
    case 'Enabled':
    case 'Updating':
      return undefined;
    case 'Disabled':
      return { state: 'is disabled', remedy: `Run ${run('enable-key')}` };
    case 'PendingDeletion':
    case 'PendingReplicaDeletion':
      return {
        state: `is pending deletion${key.DeletionDate ? ` on ${key.DeletionDate.toISOString().slice(0, 10)}` : ''}`,
        remedy: `Run ${run('cancel-key-deletion')}, and then \`aws kms enable-key\` for it`,
      };
    default:
      return { state: `is in the state ${key.KeyState}`, remedy: "Ask the key's owner to make it usable" };
  }
}

async function keyFailures(context: ReadContext): Promise<ValidationFailure[]> {
  const { spec, stack } = context.cluster;
  const uses: KeyUse[] = [
    { keyId: stack.keyArn, of: "the stack's CA keys and backups" },
    ...(await etcdKeyUses(context)),
    ...volumeKeyUses(spec).map(({ keyId, path }) => ({ keyId, of: path })),
  ];
  // By ARN, since one key may be named by that, by its id and by an alias.
  const broken = new Map<string, { state: string; remedy: string; users: string[] }>();
  for (const keyId of new Set(uses.map((use) => use.keyId))) {
    const key = await findKey(keyId).catch((error: unknown) => {
      // A key's policy may let EC2 use it and nobody describe it. Preflight notes that, and the cluster is sound.
      if (isDenied(error)) return 'hidden' as const;
      throw error;
    });
    if (key === 'hidden') continue;
    const problem = keyProblem(key);
    if (!problem) continue;
    const name = key?.Arn ?? keyId;
    const users = uses.filter((use) => use.keyId === keyId).map(({ of }) => of);
    broken.set(name, { ...problem, users: [...(broken.get(name)?.users ?? []), ...users] });
  }
  return [...broken].map(([name, { state, remedy, users }]) => ({
    kind: 'Key',
    name,
    message: `the KMS key ${name} ${state} (used for ${few([...new Set(users)])}). ${remedy}`,
  }));
}

/** It throws if AWS does not say. */
export async function dependencyFailures(context: ReadContext): Promise<ValidationFailure[]> {
  const { cluster } = context;
  const [images, keys] = await Promise.all([lostImages(cluster, machineGroups(cluster.spec)), keyFailures(context)]);
  return [...keys, ...images.map(({ pool, message }) => ({ kind: 'Image', name: pool, message }))];
}
