// Reading a chain of changes for a replay. It holds one piece and one batch, however long the chain is.
import { Failure } from '../../failure';
import type { Change, Piece } from '../../protocol/changes';
import type { BackupManifest } from '../../protocol/reports';
import type { Bucket } from '../../store/bucket/bucket';
import { readPiece } from '../../store/bucket/pieces';

/** A batch is one transaction, and ends with the change that takes it past either. */
export const BATCH = { changes: 1_000, bytes: 1024 * 1024 };

export function changesDamaged({ id }: Pick<BackupManifest, 'id'>, why: string): Failure {
  return new Failure(
    'ChangesDamaged',
    `The changes since backup ${id} cannot be replayed: ${why}.`,
    'Take a backup with `slipway backup`. Later changes are replayed from that one.',
  );
}

/**
 * The changes from a backup's revision up to `through`, each once. It keeps its own place, and never asks the etcd that
 * gets them, whose revision also moves when a lease expires. `pieces` are in their order, and may overlap.
 */
export async function* changesSince(
  bucket: Bucket,
  backup: Pick<BackupManifest, 'id' | 'revision'>,
  pieces: AsyncIterable<Piece> | Iterable<Piece>,
  through: number,
): AsyncGenerator<Change> {
  let reached = backup.revision;
  for await (const piece of pieces) {
    if (reached >= through) return;
    if (piece.after > reached || piece.through <= reached) continue;
    const body = await readPiece(bucket, piece);
    if (!body) throw changesDamaged(backup, `the piece ${piece.key} is damaged`);
    for (const { revision, changes } of body.revisions) {
      if (revision > reached && revision <= through) yield* changes;
    }
    reached = piece.through;
  }
  if (reached < through) throw changesDamaged(backup, `those after revision ${reached} are missing`);
}

/** A batch has only the last change of each key, since a transaction may name a key once. Gives the changes' number. */
export async function inBatches(
  changes: AsyncIterable<Change>,
  apply: (batch: Change[], bytes: number) => Promise<void>,
): Promise<number> {
  let [count, bytes, batch] = [0, 0, new Map<string, Change>()];
  for await (const change of changes) {
    count++;
    bytes += change.key.length + (change.value?.length ?? 0);
    batch.set(change.key, change);
    if (batch.size < BATCH.changes && bytes < BATCH.bytes) continue;
    await apply([...batch.values()], bytes);
    [bytes, batch] = [0, new Map()];
  }
  if (batch.size > 0) await apply([...batch.values()], bytes);
  return count;
}
