import type { Piece } from '../../protocol/changes';
import { keys } from '../../protocol/layout';
import type { BackupManifest } from '../../protocol/reports';
import { listPieces } from '../../store/bucket/pieces';
import { readRecord } from '../../store/bucket/records';
import { listBackups, ownPieces } from '../base/stored-backups';
import type { StreamMachine } from './machine';

export interface StartingPoint {
  revision: number;
  /** When no later one had been made. In milliseconds since 1970. */
  until: number;
}

/** What the bucket has of a generation, as far as a member that starts to stream needs to know. */
export interface Stored {
  /** The end of its last piece, and then its newest snapshot. The first that etcd has not compacted leaves the least gap. */
  points: StartingPoint[];
  /** Those since that snapshot. */
  pieces: Piece[];
}

export async function readStored(machine: StreamMachine, generation: number): Promise<Stored> {
  const lastTwo = (await listBackups(machine)).filter(({ complete }) => complete).slice(-2);
  const manifests = await Promise.all(
    lastTwo.map(({ id }) => readRecord<BackupManifest>(machine.bucket, keys.backup(id, 'manifest.json'))),
  );
  const own = manifests.flatMap((manifest) => (manifest?.chain?.generation === generation ? [manifest] : []));
  const [earlier, newest] = [own.at(-2), own.at(-1)];

  const pieces: Piece[] = [];
  for await (const piece of listPieces(ownPieces(machine), { generation, through: earlier?.revision ?? 0 })) {
    if (piece.generation === generation) pieces.push(piece);
  }
  const last = pieces.at(-1);
  return {
    points: [
      ...(last ? [{ revision: last.through, until: last.until }] : []),
      ...(newest ? [{ revision: newest.revision, until: Date.parse(newest.takenAt) }] : []),
    ],
    pieces: pieces.filter(({ through }) => through >= (newest?.revision ?? 0)),
  };
}
