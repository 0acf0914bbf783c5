// Removing backups and their changes, from the stack's bucket or a copy's, so that what stays can always be restored.
import { pieceOf, pieceOrder } from '../../protocol/changes';
import type { BackupManifest } from '../../protocol/reports';
import type { Bucket } from './bucket';
import type { PieceFolder } from './pieces';
import { readRecord } from './records';

/** Of a thousand pieces each, in one call. The rest wait for the next. */
const MAX_PAGES = 10;

/** Manifests first, so that half a backup is never offered as a whole one. */
export async function removeInOrder(bucket: Bucket, files: string[]): Promise<void> {
  await bucket.remove(files.filter((key) => key.endsWith('/manifest.json')));
  await bucket.remove(files.filter((key) => !key.endsWith('/manifest.json')));
}

/** The oldest of these backups that changes lead on from. Nothing if one before it cannot be read, and so might be. */
async function firstOfAChain(bucket: Bucket, manifestKeys: string[]): Promise<string | undefined> {
  for (const key of manifestKeys) {
    const manifest = await readRecord<BackupManifest>(bucket, key);
    if (!manifest) return undefined;
    if (manifest.chain) return pieceOrder({ generation: manifest.chain.generation, through: manifest.revision });
  }
  return undefined;
}

/** Removes the pieces that end before every kept backup. `manifestKeys` are those backups', oldest first. */
export async function removePiecesBefore({ bucket, folder }: PieceFolder, manifestKeys: string[]): Promise<void> {
  let first: string | undefined;
  let pages = 0;
  for await (const page of bucket.pages(folder)) {
    if (page.length > 0) first ??= await firstOfAChain(bucket, manifestKeys);
    const kept = first;
    const unneeded = page.filter(({ key }) => kept && pieceOf(key) && key < folder + kept);
    await bucket.remove(unneeded.map(({ key }) => key));
    if (unneeded.length === 0 || ++pages === MAX_PAGES) return;
  }
}
