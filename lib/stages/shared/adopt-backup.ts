import { CopyObjectCommand } from '@aws-sdk/client-s3';
import { unless } from '../../aws/errors';
import type { Permission } from '../../aws/permission';
import { Missing } from '../../failure';
import { damaged, PKI, SNAPSHOT } from '../../inspect/backups/check';
import { type FoundBackup, findBackupPermissions, MANIFEST } from '../../inspect/backups/find';
import { keys, newBackupId } from '../../protocol/layout';
import type { Pki } from '../../protocol/machine-config';
import type { BackupManifest } from '../../protocol/reports';
import { onObjects } from '../../resources/identity/permissions';
import type { ReadContext } from '../../resources/shared/resource';
import type { StackSettings } from '../../stack-settings';

/** Into a folder of the stack's bucket. The manifest goes last, since a backup without one does not exist. */
export async function copyBackup(
  { cluster, bucket }: ReadContext,
  backup: FoundBackup,
  pki: Pki,
  folder: string,
): Promise<void> {
  const { keyArn } = cluster.stack;
  const copy = new CopyObjectCommand({
    Bucket: bucket.name,
    Key: folder + SNAPSHOT,
    CopySource: [backup.bucket.name, ...(backup.folder + SNAPSHOT).split('/')].map(encodeURIComponent).join('/'),
    ServerSideEncryption: 'aws:kms',
    SSEKMSKeyId: keyArn,
    TaggingDirective: 'REPLACE',
  });
  // The reply comes only when the copy has ended.
  const copied = await unless(bucket.client.send(copy, { requestTimeout: 80_000 }), 'NoSuchKey');
  if (!copied) throw damaged(backup, 'its snapshot is missing', Missing);
  await bucket.writeJson(folder + PKI, pki, { keyArn });
  await bucket.writeJson(folder + MANIFEST, { ...backup.manifest, replay: backup.replay });
}

/** Members restore only from their own cluster's backups, so any other is copied there first. Gives its id there. */
export async function adoptBackup(context: ReadContext, backup: FoundBackup, pki: Pki): Promise<string> {
  const { cluster, bucket } = context;
  const id = newBackupId(cluster.id, new Date(backup.manifest.takenAt));
  const folder = keys.backup(id, SNAPSHOT).slice(0, -SNAPSHOT.length);
  if (backup.bucket.name === bucket.name && backup.folder === folder) return id;
  // This cluster's changes do not lead on from another's backup.
  const chain = backup.manifest.clusterId === cluster.id ? backup.manifest.chain : undefined;
  const manifest: BackupManifest = { ...backup.manifest, id, clusterId: cluster.id, clusterName: cluster.name, chain };
  await copyBackup(context, { ...backup, manifest, replay: undefined }, pki, folder);
  return id;
}

/** To check a backup, wherever it is, and to copy it into the stack's bucket. */
export function adoptPermissions(stack: StackSettings): Permission[] {
  return [
    ...findBackupPermissions(stack),
    onObjects(stack, 'GetObject PutObject', 'backups/*'),
    { actions: ['kms:Decrypt', 'kms:GenerateDataKey'], resources: [stack.keyArn] },
  ];
}
