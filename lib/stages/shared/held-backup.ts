// Retention may remove a backup at any moment while members run. So a restore first copies its backup to where
// retention does not look, and puts it back once they have stopped. A member that stays removes nothing meanwhile.

import type { Permission } from '../../aws/permission';
import { PKI, SNAPSHOT } from '../../inspect/backups/check';
import { type FoundBackup, MANIFEST } from '../../inspect/backups/find';
import { controlPlanePrefix } from '../../protocol/layout';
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
  return { bucket: context.bucket, folder, manifest: backup.manifest };
}

export async function heldBackup({ cluster, bucket }: ReadContext): Promise<FoundBackup | undefined> {
  const folder = heldFolder(cluster.id);
  const manifest = await bucket.readJson<BackupManifest>(folder + MANIFEST);
  return manifest && { bucket, folder, manifest };
}

/** The sweep removes the copy of a restore that did not get this far. */
export async function releaseBackup({ cluster, bucket }: ReadContext): Promise<Outcome> {
  await bucket.remove([MANIFEST, SNAPSHOT, PKI].map((file) => heldFolder(cluster.id) + file));
  return done;
}

export function holdPermissions(stack: StackSettings): Permission[] {
  return [...adoptPermissions(stack), onObjects(stack, 'GetObject PutObject DeleteObject', `${heldFolder('*')}*`)];
}
