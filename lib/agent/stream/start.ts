import { listPieces } from '../../store/bucket/pieces';
import { newestManifest, ownPieces } from '../base/stored-backups';
import type { StreamMachine } from './machine';

export interface StartingPoint {
  revision: number;
  /** When no later one had been made. In milliseconds since 1970. */
  until: number;
}

/** The newest revision of the generation that the bucket has, in a piece or a snapshot. */
export async function startingPoint(machine: StreamMachine, generation: number): Promise<StartingPoint | undefined> {
  const newest = await newestManifest(machine);
  let point: StartingPoint | undefined;
  if (newest?.chain?.generation === generation)
    point = { revision: newest.revision, until: Date.parse(newest.takenAt) };
  for await (const piece of listPieces(ownPieces(machine), { generation, through: point?.revision ?? 0 })) {
    if (piece.generation === generation) point = { revision: piece.through, until: piece.until };
  }
  return point;
}
