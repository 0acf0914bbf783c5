// A snapshot's size and alarms, read from the file itself, for backups whose manifest does not give them.
//
// The file is a bbolt database: pages of one size, each with a header of 16 bytes. The first two say which page is the
// root. The root's keys are etcd's buckets in order, of which `alarm` is the first, and small enough to lie in its page.
// Freed pages keep their old contents, so only the way from the root tells which one counts.

const MAGIC = 0xed0cdaed;
const [BRANCH, LEAF] = [1, 2];
const PAGE_HEADER = 16;
const ELEMENT = 16;
const BUCKET_HEADER = 16;
const SMALLEST_PAGE = 4096;
/** By the last byte of an alarm's key, which is the number of its type in etcd's API. */
const ALARMS: Record<number, string> = { 1: 'NOSPACE', 2: 'CORRUPT' };

export interface SnapshotFacts {
  sizeBytes: number;
  alarms: string[];
}

const kindOf = (page: Buffer): number => page.readUInt16LE(8);
const countOf = (page: Buffer): number => page.readUInt16LE(10);
const numberAt = (page: Buffer, offset: number): number => Number(page.readBigUInt64LE(offset));

function metaOf(page: Buffer): { root: number; pages: number; transaction: number } {
  return { root: numberAt(page, 32), pages: numberAt(page, 56), transaction: numberAt(page, 64) };
}

function entryOf(leaf: Buffer, index: number): { isBucket: boolean; key: Buffer; value: Buffer } {
  const element = PAGE_HEADER + index * ELEMENT;
  const start = element + leaf.readUInt32LE(element + 4);
  const middle = start + leaf.readUInt32LE(element + 8);
  const value = leaf.subarray(middle, middle + leaf.readUInt32LE(element + 12));
  return { isBucket: leaf.readUInt32LE(element) === 1, key: leaf.subarray(start, middle), value };
}

/** The alarms, if this page begins with their bucket. */
function alarmsOn(page: Buffer): string[] | undefined {
  if (kindOf(page) !== LEAF) return undefined;
  const { isBucket, key, value } = entryOf(page, 0);
  if (!isBucket || key.toString() !== 'alarm' || value.length < BUCKET_HEADER + PAGE_HEADER) return undefined;
  const inline = value.subarray(BUCKET_HEADER);
  return Array.from({ length: countOf(inline) }, (_, at) => ALARMS[entryOf(inline, at).key.at(-1) ?? 0] ?? []).flat();
}

/** Gives nothing for a file that is no bbolt database. */
async function* pagesOf(file: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
  let rest: Buffer = Buffer.alloc(0);
  let size = 0;
  for await (const chunk of file) {
    rest = rest.length > 0 ? Buffer.concat([rest, chunk]) : chunk;
    if (size === 0 && rest.length >= SMALLEST_PAGE) {
      size = rest.readUInt32LE(24);
      if (rest.readUInt32LE(16) !== MAGIC || size < SMALLEST_PAGE) return;
    }
    for (; size > 0 && rest.length >= size; rest = rest.subarray(size)) yield rest.subarray(0, size);
  }
}

/** Reads no further than it must. Gives nothing for a file that is not etcd's. */
export async function readSnapshotFacts(file: AsyncIterable<Buffer>): Promise<SnapshotFacts | undefined> {
  let meta: ReturnType<typeof metaOf> | undefined;
  let wanted: number | undefined;
  const candidates = new Map<number, string[]>();
  let id = -1;
  for await (const page of pagesOf(file)) {
    if (++id < 2) {
      if (!meta || metaOf(page).transaction > meta.transaction) meta = metaOf(page);
      continue;
    }
    // The further pages of a long value have no header.
    if (!meta || numberAt(page, 0) !== id) continue;
    const alarms = alarmsOn(page);
    if (alarms) candidates.set(id, alarms);
    if (id === meta.root) wanted = kindOf(page) === BRANCH ? numberAt(page, PAGE_HEADER + 8) : id;
    if (wanted !== undefined && wanted <= id) {
      return { sizeBytes: meta.pages * page.length, alarms: [...new Set(candidates.get(wanted))] };
    }
  }
  return undefined;
}
