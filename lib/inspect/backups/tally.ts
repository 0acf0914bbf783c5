// Which of a chain's changes had been made by a time. Only the pieces' contents can tell. Pure.
import type { Piece, PieceBody } from '../../protocol/changes';
import type { BackupManifest } from '../../protocol/reports';
import { notRestorable } from './moment';

/** It is stored between polls. */
export interface Tally {
  base: string;
  /** The revision up to which pieces have been read. */
  checked: number;
  /** The last one that was made by the time, and the piece that holds it. */
  revision: number;
  last?: Piece;
  changes: number;
  /** A later change has been met. */
  isComplete?: boolean;
}

export function newTally({ id, revision }: BackupManifest): Tally {
  return { base: id, checked: revision, revision, changes: 0 };
}

export const needsPiece = (tally: Tally, piece: Piece): boolean => !tally.isComplete && piece.through > tally.checked;

export function addPiece(tally: Tally, piece: Piece, body: PieceBody, at: string): void {
  const time = Date.parse(at);
  for (const { revision, changes, ...made } of body.revisions.filter((each) => each.revision > tally.checked)) {
    if (made.notBefore !== undefined && made.notBefore < time && time < made.at) {
      const why = 'no member was watching etcd then, so it is not known whether some changes came before or after';
      throw notRestorable(at, why, [made.notBefore, made.at]);
    }
    tally.isComplete = made.at > time;
    if (tally.isComplete) break;
    Object.assign(tally, { revision, changes: tally.changes + changes.length, last: piece });
  }
  tally.checked = piece.through;
}
