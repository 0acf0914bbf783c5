// Retention may remove a backup at any moment while members run. So a restore first copies its backup to where
// retention does not look, and puts it back once they have stopped. A member that stays removes nothing meanwhile.

import type { Permission } from '../../aws/permission';
import { Missing } from '../../failure';
import { PKI, SNAPSHOT } from '../../inspect/backups/check';
import { type FoundBackup, MANIFEST } from '../../inspect/backups/find';
import { controlPlanePrefix, replaysPrefix } from '../../protocol/layout';
import type { Pki } from '../../protocol/machine-config';
import type { BackupManifest } from '../../protocol/reports';
import { onObjects } from '../../resources/identity/permissions';
import { done, type Outcome, type ReadContext } from '../../resources/shared/resource';
import type { StackSettings } from '../../stack-settings';
import { adoptPermissions, copyBackup } from './adopt-backup';

export const heldFolder = (clusterId: string): string => `${controlPlanePrefix(clusterId)}held-backup/`;

export async function holdBackup(context: ReadContext, backup: FoundBackup, pki: Pki): Promise<FoundBackup> {
  const folder = heldFolder(context.cluster.id);
  await copyBackup(context, backup, pki, folder);
  return { bucket: context.bucket, folder, manifest: backup.manifest, replay: backup.replay };
}

export async function heldBackup({ cluster, bucket }: ReadContext): Promise<FoundBackup | undefined> {
  const folder = heldFolder(cluster.id);
  const stored = await bucket.readJson<BackupManifest & Pick<FoundBackup, 'replay'>>(folder + MANIFEST);
  if (!stored) return undefined;
  const { replay, ...manifest } = stored;
  return { bucket, folder, manifest, replay };
}

/** For a task that comes after the one that held it. */
export async function requireHeldBackup(context: ReadContext): Promise<FoundBackup> {
  const held = await heldBackup(context);
  if (held) return held;
  throw new Missing(
    'NoSuchBackup',
    'The held copy of the backup has gone.',
    'Nothing was touched. Run the command again.',
  );
}

/** The sweep removes the copy of a restore that did not get this far. */
export async function releaseBackup({ cluster, bucket }: ReadContext): Promise<Outcome> {
  await bucket.remove([MANIFEST, SNAPSHOT, PKI].map((file) => heldFolder(cluster.id) + file));
  return done;
}

export function holdPermissions(stack: StackSettings): Permission[] {
  return [
    ...adoptPermissions(stack),
    onObjects(stack, 'GetObject PutObject DeleteObject', `${heldFolder('*')}*`),
    onObjects(stack, 'GetObject PutObject', `${replaysPrefix('*')}*`),
  ];
}
