import { isDenied, isError } from '../../aws/errors';
import type { Permission } from '../../aws/permission';
import { s3Anywhere } from '../../aws/s3-anywhere';
import { Refusal } from '../../failure';
import { isBackupId, keys } from '../../protocol/layout';
import type { Replay } from '../../protocol/machine-config';
import type { BackupManifest } from '../../protocol/reports';
import { listBucket, onObjects } from '../../resources/identity/permissions';
import type { StackSettings } from '../../stack-settings';
import { isAllowed, stackSettings } from '../../stack-settings';
import { backupFolders } from '../../store/bucket/backup-damage';
import { listBackupFiles } from '../../store/bucket/backup-folders';
import { Bucket } from '../../store/bucket/bucket';
import { readRecord } from '../../store/bucket/records';

export interface FoundBackup {
  bucket: Bucket;
  /** With its last slash. */
  folder: string;
  manifest: BackupManifest;
  /** Of a held backup: what is to be replayed onto it. */
  replay?: Replay;
}

export const MANIFEST = 'manifest.json';

function locate(reference: string): Omit<FoundBackup, 'manifest'> {
  if (isBackupId(reference)) {
    const folder = keys.backup(reference, MANIFEST).slice(0, -MANIFEST.length);
    return { bucket: new Bucket(stackSettings().bucket), folder };
  }
  const [, name, path] = /^s3:\/\/([a-z0-9.-]+)\/(.+?)\/?(?:manifest\.json)?$/.exec(reference) ?? [];
  if (!name || !path) {
    const message = `${reference} is neither a backup's id nor the s3:// URL of a backup's folder.`;
    throw new Refusal(400, 'InvalidBackup', message, 'See `slipway backups NAME`.');
  }
  const { partition, allowed } = stackSettings();
  if (!isAllowed(allowed.buckets, `arn:${partition}:s3:::${name}`)) {
    const hint = "The stack's owner can allow it with `slipway deploy --allowed-buckets`.";
    throw new Refusal(403, 'BucketNotAllowed', `This stack may not read backups from the bucket ${name}.`, hint);
  }
  return { bucket: new Bucket(name, s3Anywhere()), folder: `${path}/` };
}

export function isManifest(value: Partial<BackupManifest>): value is BackupManifest {
  const texts = [value.id, value.takenAt, value.sha256, value.kubernetesVersion, value.podCidr, value.serviceCidr];
  return texts.every((text) => typeof text === 'string') && !Number.isNaN(Date.parse(value.takenAt ?? ''));
}

/** By its id, or by the `s3://` URL of its folder. */
export async function findBackup(reference: string): Promise<FoundBackup> {
  const hint = 'Choose another: see `slipway backups NAME`.';
  try {
    const { bucket, folder } = locate(reference);
    const manifest = await bucket.readJson<Partial<BackupManifest> | null>(folder + MANIFEST);
    if (manifest === undefined) throw new Refusal(404, 'NoSuchBackup', `There is no backup ${reference}.`, hint);
    if (manifest && Number(manifest.formatVersion) > 1) {
      const message = `Backup ${reference} has format ${manifest.formatVersion}, which a later release wrote.`;
      throw new Refusal(409, 'IncompatibleBackup', message, 'Deploy that release, or a later one.');
    }
    if (!manifest || !isManifest(manifest)) throw new SyntaxError();
    return { bucket, folder, manifest };
  } catch (error) {
    if (error instanceof SyntaxError) {
      throw new Refusal(409, 'DamagedBackup', `The manifest of backup ${reference} is damaged.`, hint);
    }
    if (!isDenied(error) && !isError(error, 'NoSuchBucket', 'NotFound')) throw error;
    const message = `Backup ${reference} cannot be read: its bucket is missing, or closed to this stack.`;
    throw new Refusal(404, 'NoSuchBackup', message, "Check the URL, and the bucket's and its key's policies.");
  }
}

/** Newest first, and only whole ones. `after` is the last id of the page before. */
export async function listBackups(
  clusterId: string,
  { limit = 100, after }: { limit?: number; after?: string } = {},
): Promise<{ items: BackupManifest[]; next?: string }> {
  const bucket = new Bucket(stackSettings().bucket);
  const ids = backupFolders(await listBackupFiles(bucket, clusterId))
    .filter(({ id, writtenOff }) => !writtenOff && (!after || id < after))
    .map(({ id }) => id);
  const page = ids.slice(0, limit);
  const manifests = await Promise.all(page.map((id) => readRecord<BackupManifest>(bucket, keys.backup(id, MANIFEST))));
  return {
    items: manifests.flatMap((manifest) => (manifest?.id ? [manifest] : [])),
    next: ids.length > limit ? page.at(-1) : undefined,
  };
}

/** To list the buckets that may hold copies, and to read the objects that match the pattern. */
export function onAllowedBuckets({ allowed: { buckets } }: StackSettings, pattern = '*'): Permission[] {
  if (buckets.length === 0) return [];
  return [
    { actions: ['s3:ListBucket'], resources: buckets },
    { actions: ['s3:GetObject'], resources: buckets.map((bucket) => `${bucket}/${pattern}`) },
    {
      // A copy of a backup is encrypted with its own bucket's key, whichever that is.
      actions: ['kms:Decrypt'],
      resources: ['*'],
      conditions: { StringLike: { 'kms:EncryptionContext:aws:s3:arn': buckets.flatMap((arn) => [arn, `${arn}/*`]) } },
    },
  ];
}

export function findBackupPermissions(stack: StackSettings): Permission[] {
  const read = [`backups/*/${MANIFEST}`, keys.status('*', '*')];
  return [listBucket(stack), onObjects(stack, 'GetObject', ...read), ...onAllowedBuckets(stack)];
}
