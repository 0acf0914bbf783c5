// `backup.keepCopies`. The sweep does this, so that members need no right to read or remove anything in a copy's bucket.
import type { Permission } from '../../aws/permission';
import { s3Anywhere } from '../../aws/s3-anywhere';
import { onAllowedBuckets } from '../../inspect/backups/find';
import { foldersInUse } from '../../inspect/backups/in-use';
import { backupIdAt, filesAt, piecesAt } from '../../inspect/backups/place';
import { takenAt } from '../../inspect/backups/reach';
import { s3Folder } from '../../resources/identity/names';
import { seconds } from '../../spec/values/durations';
import type { StackSettings } from '../../stack-settings';
import { backupFolders } from '../../store/bucket/backup-damage';
import { removeInOrder, removePiecesBefore } from '../../store/bucket/backup-expiry';
import { Bucket } from '../../store/bucket/bucket';
import type { ClusterRecord } from '../../store/table/records';

/** In one sweep. The rest wait for the next. */
const MAX_BACKUPS = 1_000;

/** While a check has not shown that backups and drills work, any copy may be the last good one. */
function isInDoubt({ validation }: ClusterRecord): boolean {
  return !validation || validation.failures.some(({ kind }) => ['Backup', 'Drill', 'Unchecked'].includes(kind));
}

/** The newest whole copy stays, however old it is. */
export async function expireCopies(record: ClusterRecord): Promise<void> {
  const { enabled, copyTo, keepCopies } = record.spec.backup;
  if (!enabled || !copyTo || !keepCopies || isInDoubt(record)) return;
  const { bucket, prefix } = s3Folder(copyTo);
  const place = { bucket: new Bucket(bucket, s3Anywhere()), root: prefix, clusterId: record.id };
  const files = await filesAt(place);
  const backups = backupFolders(files);
  const newest = backups.find(({ snapshot, pki }) => snapshot && pki);
  if (!newest) return;

  const before = Math.min(takenAt(newest), Date.now() - seconds(keepCopies) * 1000);
  const ids = [...new Set(files.map(({ key }) => backupIdAt(place, key)))];
  const expired = new Set(ids.filter((id) => takenAt({ id }) < before).slice(0, MAX_BACKUPS));
  if (expired.size > 0 && (await foldersInUse()).has(record.id)) return;
  await removeInOrder(
    place.bucket,
    files.map(({ key }) => key).filter((key) => expired.has(backupIdAt(place, key))),
  );
  const kept = backups.filter(({ id }) => !expired.has(id)).reverse();
  await removePiecesBefore(
    piecesAt(place),
    kept.map(({ manifest }) => manifest.key),
  );
}

/** It can read no snapshot, key or piece, and remove only what is named as a backup's folder or a piece is. */
export function expireCopiesPermissions(stack: StackSettings): Permission[] {
  const resources = stack.allowed.buckets.flatMap((arn) => [`${arn}/*-????????T?????????Z/*`, `${arn}/*-changes/T*`]);
  return [
    ...onAllowedBuckets(stack, '*/manifest.json'),
    ...(resources.length > 0 ? [{ actions: ['s3:DeleteObject'], resources }] : []),
  ];
}
