// The stream of etcd's changes, as it lies in a bucket beside a cluster's backups.
//
// A chain is the changes of one generation, cut into pieces. A piece's name says all that planning a restore needs, so
// that nobody has to read the Secrets in it for that.

import type { Pki } from './machine-config';

/** A piece is due when its oldest change is this old. */
export const PIECE_SECONDS = 10;

/** Key and value are in base64, as etcd's HTTP API gives them. A deletion has no value. */
export interface Change {
  key: string;
  value?: string;
}

/** One of etcd's transactions. Times are in milliseconds since 1970. */
export interface Revision {
  revision: number;
  /** When it was seen. */
  at: number;
  /** Set if it was seen late: it was made at some time between this and `at`. */
  notBefore?: number;
  changes: Change[];
}

/** All the changes of a generation that are later than revision `after`, up to revision `through`. */
export interface Stretch {
  generation: number;
  after: number;
  through: number;
}

export interface Piece extends Stretch {
  /** In its bucket. */
  key: string;
  /** No change that was made by this time is later than `through`. In milliseconds since 1970. */
  until: number;
  /** The minor version of Kubernetes on the member that wrote it. */
  minor: string;
  /** The first half of the stored object's SHA-256. */
  checksum: string;
}

/** Stored as compressed JSON. */
export interface PieceBody extends Stretch {
  formatVersion: 1;
  /** The cluster's keys, which a rotation may have changed since the last snapshot. */
  pki: Pki;
  revisions: Revision[];
}

/** What ends the name of the pieces' folder. A listing with this delimiter passes over them. */
export const CHANGES_SUFFIX = '-changes/';

/** `root` is the folder that holds the cluster's backups. */
export const changesFolder = (root: string, clusterId: string): string => `${root}${clusterId}${CHANGES_SUFFIX}`;

const padded = (number: number, digits: number): string => String(number).padStart(digits, '0');

/**
 * Pieces sort by this. The T is for timeline. It also makes a piece match `ID-????????T*`, the pattern of a backup's
 * folder, and that is all that members may write in a copy's bucket.
 */
export function pieceOrder({ generation, through }: Omit<Stretch, 'after'>): string {
  return `T${padded(generation, 6)}-${padded(through, 16)}`;
}

export function pieceName(piece: Omit<Piece, 'key'>): string {
  return `${pieceOrder(piece)}-${piece.after}-${piece.until}-${piece.minor}-${piece.checksum}.json.gz`;
}

const PIECE_NAME = /\/T(\d{6})-(\d{16})-(\d+)-(\d+)-(\d+\.\d+)-([0-9a-f]{32})\.json\.gz$/;

/** Nothing for a key that is not a piece's. */
export function pieceOf(key: string): Piece | undefined {
  const [, generation, through, after, until, minor, checksum] = PIECE_NAME.exec(key) ?? [];
  if (!minor || !checksum) return undefined;
  const stretch = { generation: Number(generation), after: Number(after), through: Number(through) };
  return { key, ...stretch, until: Number(until), minor, checksum };
}

/** How far pieces lead from a revision without a gap. They may overlap and repeat, and must come in their order. */
export class Chain {
  readonly pieces: Piece[] = [];
  /** The chain is complete up to this time. */
  until = 0;
  private readonly passedOver: Piece[] = [];

  constructor(
    readonly generation: number,
    public through: number,
  ) {}

  add(piece: Piece): void {
    const connects = piece.generation === this.generation && piece.after <= this.through;
    if (!connects) this.passOver(piece);
    else if (piece.through > this.through || (piece.through === this.through && piece.until > this.until)) {
      this.pieces.push(piece);
      this.through = piece.through;
      this.until = Math.max(this.until, piece.until);
    }
  }

  /** For a piece that cannot be used. */
  passOver(piece: Piece): void {
    this.passedOver.push(piece);
  }

  /** The first piece that lies past the chain's end, and so past a gap. */
  pastGap(): Piece | undefined {
    return this.passedOver.find(
      ({ generation, through }) =>
        generation > this.generation || (generation === this.generation && through > this.through),
    );
  }
}
