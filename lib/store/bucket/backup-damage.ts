// Backups that are listed, and would not restore. Finding them reads no snapshot and no key, so validation can do it.

import { createHash } from 'node:crypto';
import { GetObjectCommand } from '@aws-sdk/client-s3';
import { unless } from '../../aws/errors';
import { isWholePki } from '../../pki/whole';
import { isBackupId, keys } from '../../protocol/layout';
import type { Pki } from '../../protocol/machine-config';
import type { BackupManifest } from '../../protocol/reports';
import { listBackupFiles } from './backup-folders';
import type { Bucket, Listed } from './bucket';
import { parseRecord, readRecord } from './records';

/** So many of the newest manifests are always read. An older one is read only if the listing gives a reason. */
const ALWAYS_READ = 3;
/** A backup's keys and its manifest are written one after the other. */
const TOGETHER_MS = 60_000;
/** Its RSA key alone is longer. */
export const SMALLEST_PKI_BYTES = 1500;

export interface BackupFolder {
  id: string;
  manifest: Listed;
  snapshot?: Listed;
  pki?: Listed;
  /** Someone has taken note of its damage, and none of its files has been put back since. */
  writtenOff: boolean;
}

export interface Damage {
  id: string;
  /** Completes "backup ID …". */
  what: string;
  writtenOff: boolean;
}

const isLater = (file: Listed | undefined, than: Listed): boolean => !!file && file.modifiedAt > than.modifiedAt;

/** The folders that have a manifest, newest first. */
export function backupFolders(listed: Listed[]): BackupFolder[] {
  const byKey = new Map(listed.map((object) => [object.key, object]));
  const folders = listed.flatMap((manifest) => {
    const [id = '', file] = manifest.key.split('/').slice(-2);
    if (file !== 'manifest.json' || !isBackupId(id)) return [];
    const beside = (name: string): Listed | undefined => byKey.get(manifest.key.slice(0, -file.length) + name);
    const [snapshot, pki, mark] = ['snapshot.db.gz', 'pki.json', 'written-off.json'].map(beside);
    const writtenOff = mark !== undefined && ![manifest, snapshot, pki].some((each) => isLater(each, mark));
    return [{ id, manifest, snapshot, pki, writtenOff }];
  });
  return folders.sort((a, b) => (a.id < b.id ? 1 : -1));
}

/** The manifest is written last, so a file that is later than it has been overwritten. */
function damageInListing({ manifest, snapshot, pki }: BackupFolder): string | undefined {
  if (!snapshot) return 'has lost its snapshot';
  if (!pki) return 'has lost its keys';
  if (isLater(snapshot, manifest)) return 'has had its snapshot overwritten';
  if (isLater(pki, manifest) || pki.bytes < SMALLEST_PKI_BYTES) return 'has had its keys overwritten';
  return undefined;
}

async function damageOf(bucket: Bucket, folder: BackupFolder, index: number): Promise<string | undefined> {
  const { manifest, snapshot, pki, writtenOff } = folder;
  const listed = damageInListing(folder);
  if (writtenOff) return listed ?? 'is damaged';
  const isRewritten = manifest.modifiedAt.getTime() - (pki?.modifiedAt.getTime() ?? 0) > TOGETHER_MS;
  if (!listed && !isRewritten && index >= ALWAYS_READ) return undefined;
  const stored = await bucket.read(manifest.key);
  // Retention removes the manifest first, and may have done so during the listing.
  if (!stored) return undefined;
  const { bytes, sha256 } = parseRecord<Partial<BackupManifest>>(stored.body) ?? {};
  if (typeof sha256 !== 'string') return 'has a manifest that cannot be read';
  return snapshot && snapshot.bytes !== bytes ? `has a snapshot of ${snapshot.bytes} bytes, not ${bytes}` : listed;
}

/** Newest first. */
export async function findDamage(bucket: Bucket, clusterId: string): Promise<Damage[]> {
  const found: Damage[] = [];
  for (const [index, folder] of backupFolders(await listBackupFiles(bucket, clusterId)).entries()) {
    const what = await damageOf(bucket, folder, index);
    if (what) found.push({ id: folder.id, what, writtenOff: folder.writtenOff });
  }
  return found;
}

async function sha256Of(bucket: Bucket, key: string): Promise<string | undefined> {
  const reply = await unless(bucket.client.send(new GetObjectCommand({ Bucket: bucket.name, Key: key })), 'NoSuchKey');
  if (!reply?.Body) return undefined;
  const hash = createHash('sha256');
  for await (const chunk of reply.Body as AsyncIterable<Uint8Array>) hash.update(chunk);
  return hash.digest('hex');
}

/** The cluster's keys open every backup in its folder, so lost ones can be put back. A snapshot cannot. */
async function mend(bucket: Bucket, clusterId: string, id: string, keyArn: string): Promise<boolean> {
  const key = keys.backup(id, 'manifest.json');
  const stored = await bucket.read(key);
  const sha256 = stored && parseRecord<BackupManifest>(stored.body)?.sha256;
  if (!stored || !sha256 || sha256 !== (await sha256Of(bucket, keys.backup(id, 'snapshot.db.gz')))) return false;
  if (!isWholePki(await readRecord<Pki>(bucket, keys.backup(id, 'pki.json')))) {
    const own = await readRecord<Pki>(bucket, keys.pki(clusterId));
    if (!isWholePki(own)) throw new Error(`The keys of backup ${id} cannot be put back without the cluster's own.`);
    await bucket.writeJson(keys.backup(id, 'pki.json'), own, { keyArn });
  }
  // Last again, which says that the other files have been checked.
  await bucket.write(key, stored.body, { ifMatch: stored.etag });
  return true;
}

/**
 * Mends a damaged backup, or else writes it off: it is then no longer listed, and fails no validation. Nothing is
 * deleted before retention would. Call it only when a sound backup exists. Gives a sentence on what it did.
 */
export async function settleDamage(
  bucket: Bucket,
  { clusterId, keyArn }: { clusterId: string; keyArn: string },
  { id, what }: Damage,
): Promise<string> {
  if (await mend(bucket, clusterId, id, keyArn)) return `Backup ${id} ${what}, and is whole again.`;
  await bucket.writeJson(keys.writtenOff(id), { formatVersion: 1, what });
  return `Backup ${id} ${what}, and is no longer listed.`;
}
