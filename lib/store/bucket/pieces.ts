// Writing, listing and reading the pieces of a stream of changes.
import { promisify } from 'node:util';
import { gunzip, gzip } from 'node:zlib';
import { Chain, type Piece, type PieceBody, pieceName, pieceOf, pieceOrder } from '../../protocol/changes';
import type { BackupManifest } from '../../protocol/reports';
import { sha256 } from '../../sha256';
import type { Bucket } from './bucket';

/** A folder of pieces. Its name ends in a slash. */
export interface PieceFolder {
  bucket: Bucket;
  folder: string;
}

const checksumOf = (stored: Buffer): string => sha256(stored).slice(0, 32);

export async function packPiece(
  body: PieceBody,
  facts: Pick<Piece, 'until' | 'minor'>,
): Promise<{ name: string; stored: Buffer }> {
  const stored = await promisify(gzip)(JSON.stringify(body));
  return { name: pieceName({ ...body, ...facts, checksum: checksumOf(stored) }), stored };
}

/** Nothing if it has gone, or is not what its name says. */
export async function readPiece(bucket: Bucket, piece: Piece): Promise<(PieceBody & { stored: Buffer }) | undefined> {
  const stored = (await bucket.read(piece.key))?.body;
  if (!stored || checksumOf(stored) !== piece.checksum) return undefined;
  const body: PieceBody = JSON.parse((await promisify(gunzip)(stored)).toString());
  const isNamed = pieceOrder(body) === pieceOrder(piece) && body.after === piece.after;
  return isNamed && body.formatVersion === 1 ? { ...body, stored } : undefined;
}

/** In their order. With `from`, only those that end at that revision or later. */
export async function* listPieces(
  { bucket, folder }: PieceFolder,
  from?: Pick<Piece, 'generation' | 'through'>,
): AsyncGenerator<Piece> {
  for await (const page of bucket.pages(folder, { startAfter: from && folder + pieceOrder(from) })) {
    yield* page.flatMap(({ key }) => pieceOf(key) ?? []);
  }
}

export interface ChainLimits {
  /** Pieces that are not needed for this time are left out. In milliseconds since 1970. */
  until?: number;
  /** The keys of pieces that are known to be damaged. */
  damaged?: string[];
}

/** The pieces that lead on from a backup. None leads on from one that belongs to no chain. */
export async function chainFrom(
  place: PieceFolder,
  { chain: start, revision, takenAt }: Pick<BackupManifest, 'chain' | 'revision' | 'takenAt'>,
  { until = Infinity, damaged = [] }: ChainLimits = {},
): Promise<Chain> {
  const chain = new Chain(start?.generation ?? 0, revision);
  for await (const piece of listPieces(place, chain)) {
    if (piece.generation !== chain.generation && piece.until < Date.parse(takenAt)) continue;
    if (damaged.includes(piece.key)) chain.passOver(piece);
    else chain.add(piece);
    if (chain.until > until || piece.generation !== chain.generation) break;
  }
  return chain;
}
