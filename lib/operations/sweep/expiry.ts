// What deletes and plans leave behind goes when its time is up. The index of clusters may lag, so it only ever saves a
// read: before anything goes, the name's record itself is read.

import { randomInt } from 'node:crypto';
import { foldersInUse } from '../../inspect/backups/in-use';
import { isRestorePending } from '../../inspect/record/restore';
import { log } from '../../log';
import { uploadsPrefix } from '../../protocol/layout';
import { chunks } from '../../resources/shared/pages';
import { stackSettings } from '../../stack-settings';
import {
  backupFolders,
  expiryOf,
  listBackupFiles,
  readMarker,
  removeBackups,
  startExpiry,
} from '../../store/bucket/backup-folders';
import { Bucket, type Listed } from '../../store/bucket/bucket';
import { copiedRecordIds } from '../../store/bucket/record-copy';
import { namedUploads } from '../../store/bucket/uploads';
import { allEntries, type ClusterEntry, getLastCluster, getLastClusters } from '../../store/table/clusters';
import { expireHistory, updateDeletedCluster, withoutSpec } from '../../store/table/expiry';
import type { ClusterRecord } from '../../store/table/records';
import { LISTED_AS_DELETED } from '../../store/table/schema';

/** How long an upload waits for a cluster of its name. */
const UPLOAD_SECONDS = 7 * 86_400;

const stackBucket = (): Bucket => new Bucket(stackSettings().bucket);
const hasPassed = (time?: string): boolean => time !== undefined && Date.parse(time) <= Date.now();

/**
 * Works through the items while there is time. It starts anywhere and goes on after an error, which it throws at the
 * end, so that neither a long list nor one bad item keeps the same others waiting in every sweep.
 */
async function inTurn<Item>(items: Item[], inTime: () => boolean, work: (item: Item) => Promise<void>): Promise<void> {
  const start = randomInt(items.length + 1);
  const errors: unknown[] = [];
  for (const item of [...items.slice(start), ...items.slice(0, start)]) {
    if (inTime()) await work(item).catch((error: unknown) => errors.push(error));
  }
  if (errors.length > 0) throw errors[0];
}

async function removeUploads(name: string, goes: (upload: Listed) => boolean): Promise<void> {
  const bucket = stackBucket();
  await bucket.remove((await bucket.list(uploadsPrefix(name))).filter(goes).map(({ key }) => key));
}

/** Drops a deleted cluster's spec and its uploads, and lets its history expire. */
async function forget(record: ClusterRecord): Promise<void> {
  let after: string | undefined;
  do after = await expireHistory(record, after);
  while (after);
  if (!(await updateDeletedCluster(record, withoutSpec()))) return;
  // What was uploaded since the delete is meant for the name's next cluster. S3's times are cut to whole seconds.
  const before = Date.parse(record.deletedAt ?? '') - 1000;
  await removeUploads(record.name, ({ modifiedAt }) => modifiedAt.getTime() <= before);
}

export async function expireSpecs(inTime: () => boolean): Promise<void> {
  const unreadable = (cluster: string, error: unknown): void =>
    log.error('The record could not be read', { cluster, error });
  const names = (await allEntries(LISTED_AS_DELETED)).map(({ name }) => name);
  await inTurn(chunks(names, 100), inTime, async (some) => {
    const records = await getLastClusters(some, unreadable);
    const due = records.filter(({ phase, keptUntil }) => phase === 'deleted' && hasPassed(keptUntil));
    await inTurn(due, inTime, forget);
  });
}

/** Removes deleted clusters' backups. `living` are the ids of the clusters that the index has. */
export async function expireBackups(living: Set<string>, inTime: () => boolean): Promise<void> {
  const bucket = stackBucket();
  const ids = (await backupFolders(bucket)).filter((id) => !living.has(id));
  let inUse: Set<string> | undefined;
  await inTurn(ids, inTime, async (id) => {
    const marker = await readMarker(bucket, id);
    if (!marker || !hasPassed(marker.keepUntil)) return;
    const last = await getLastCluster(marker.clusterName);
    const own = last?.id === id ? last : undefined;
    if (own ? own.phase !== 'deleted' : (await copiedRecordIds(marker.clusterName)).includes(id)) return;
    inUse ??= await foldersInUse();
    if (inUse.has(id)) return;
    if (own && !own.expiresAt) await forget(own);
    await removeBackups(bucket, id);
  });
}

/** A cluster that lives keeps all its uploads, so that an earlier spec of it can be applied again. */
export async function expireUploads(living: ClusterEntry[], inTime: () => boolean): Promise<void> {
  const isOld = ({ modifiedAt }: Listed): boolean => modifiedAt.getTime() < Date.now() - UPLOAD_SECONDS * 1000;
  const all = await stackBucket().list(uploadsPrefix('').slice(0, -1));
  const names = new Set(all.filter(isOld).flatMap(({ key }) => key.split('/')[1] ?? []));
  for (const { name } of living) names.delete(name);
  await inTurn([...names], inTime, async (name) => {
    const last = await getLastCluster(name);
    if (last ? last.phase !== 'deleted' : (await copiedRecordIds(name)).length > 0) return;
    const named = last && !last.expiresAt ? namedUploads(last) : [];
    await removeUploads(name, (upload) => isOld(upload) && !named.includes(upload.key));
  });
}

/** Backups are off, and neither a running operation nor an unfinished create or restore needs those that there are. */
function needsNoBackups(record: ClusterRecord): boolean {
  const { spec, leaseHolder, doomed, readyAt, stoppedForRestore } = record;
  const restoring = stoppedForRestore || isRestorePending(record);
  return !spec.backup.enabled && readyAt !== undefined && !leaseHolder && !doomed && !restoring;
}

/** The backups of a cluster that has switched them off expire as a deleted cluster's do. */
export async function expireUnwantedBackups(record: ClusterRecord): Promise<void> {
  if (!needsNoBackups(record)) return;
  const bucket = stackBucket();
  const listed = await listBackupFiles(bucket, record.id);
  if (listed.length === 0) return;
  const keepUntil = await expiryOf(bucket, record.id, listed);
  if (keepUntil && (!hasPassed(keepUntil) || (await foldersInUse()).has(record.id))) return;
  if ((await getLastCluster(record.name))?.leaseNumber !== record.leaseNumber) return;
  await (keepUntil ? removeBackups(bucket, record.id) : startExpiry(bucket, record));
}
