// Whether the KMS keys that a cluster's volumes and secrets are encrypted with can still be used.

import type { KeyMetadata } from '@aws-sdk/client-kms';
import { isDenied } from '../../aws/errors';
import type { Permission } from '../../aws/permission';
import { messageOf } from '../../failure';
import { few } from '../../phrases';
import { volumes } from '../../resources/compute/kinds';
import { findEc2 } from '../../resources/shared/ec2-kind';
import { storedIds } from '../../resources/shared/keys';
import { together } from '../../resources/shared/pages';
import { anywhere } from '../../resources/shared/permissions';
import type { ReadContext } from '../../resources/shared/resource';
import type { Validation, ValidationFailure } from '../../store/table/records';
import { findKey, volumeKeyUses } from './machines-borrowed';

export const keyPermissions: Permission[] = [anywhere('ec2:DescribeVolumes', 'kms:DescribeKey')];

export type Verdict = Pick<Validation, 'failures' | 'warnings'>;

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

/** What every member needs in order to start, whatever the spec names. */
async function memberKeyUses(context: ReadContext): Promise<KeyUse[]> {
  return [
    { keyId: context.cluster.stack.keyArn, of: "the stack's CA keys and backups" },
    ...(await etcdKeyUses(context)),
  ];
}

export async function memberKeyFailures(context: ReadContext): Promise<ValidationFailure[]> {
  return (await checkUses(context, await memberKeyUses(context))).failures;
}

export async function checkKeys(context: ReadContext): Promise<Verdict> {
  const named = volumeKeyUses(context.cluster.spec).map(({ keyId, path }) => ({ keyId, of: path }));
  return checkUses(context, [...(await memberKeyUses(context)), ...named]);
}

async function checkUses({ cluster }: ReadContext, uses: KeyUse[]): Promise<Verdict> {
  const warnings: ValidationFailure[] = [];
  // By ARN, since one key may be named by that, by its id and by an alias.
  const broken = new Map<string, { state: string; remedy: string; users: string[] }>();
  for (const keyId of new Set(uses.map((use) => use.keyId))) {
    const key = await findKey(keyId).catch((error: unknown) => {
      // A key's policy may let EC2 use it and nobody describe it. Preflight notes that, and the cluster is sound.
      if (isDenied(error)) return 'hidden' as const;
      if (keyId !== cluster.stack.keyArn) throw error;
      // As a failure, one bad answer from KMS would degrade every cluster. Backups fail if this key does.
      warnings.push({ kind: 'Key', name: keyId, message: `the stack's key could not be checked: ${messageOf(error)}` });
      return 'hidden' as const;
    });
    if (key === 'hidden') continue;
    const problem = keyProblem(key);
    if (!problem) continue;
    const name = key?.Arn ?? keyId;
    const users = uses.filter((use) => use.keyId === keyId).map(({ of }) => of);
    broken.set(name, { ...problem, users: [...(broken.get(name)?.users ?? []), ...users] });
  }
  const failures = [...broken].map(([name, { state, remedy, users }]) => ({
    kind: 'Key',
    name,
    message: `the KMS key ${name} ${state} (used for ${few([...new Set(users)])}). ${remedy}`,
  }));
  return { failures, warnings };
}
