// Reads the audit log on from where it was last shipped. The API server renames a full file, so files are known by inode.
import { type FileHandle, open, readdir } from 'node:fs/promises';
import type { Files } from '../base/files';
import { paths } from '../base/paths';

const CURSOR = `${paths.state}/audit-shipped.json`;
/** More than the longest line: a request and its answer have 3 MiB each at most. */
const CHUNK_BYTES = 8 * 2 ** 20;

/** The API server keeps eleven, unless a flag says otherwise. */
const FILES_KNOWN = 1_000;

/** How many bytes of each file have been shipped. */
type Cursor = Record<string, number>;

/** A line that is still being written waits for its end. */
async function wholeLines(file: FileHandle, from: number, size: number): Promise<Buffer> {
  const { buffer, bytesRead } = await file.read(Buffer.alloc(Math.min(CHUNK_BYTES, size - from)), { position: from });
  const read = buffer.subarray(0, bytesRead);
  return read.subarray(0, read.lastIndexOf('\n') + 1 || (bytesRead === CHUNK_BYTES ? bytesRead : 0));
}

/** Hands over each line that had been written when it began, oldest first. After a crash, some are handed over again. */
export async function readOn(files: Files, ship: (lines: string[]) => Promise<void>): Promise<void> {
  const cursor = (await files.json<Cursor>(CURSOR)) ?? {};
  // `audit-TIME.log` sorts before `audit.log`.
  const names = files.exists(paths.auditLogs) ? (await readdir(files.path(paths.auditLogs))).sort() : [];
  for (const name of names.filter((each) => each.endsWith('.log'))) {
    const file = await open(files.path(`${paths.auditLogs}/${name}`));
    try {
      const { ino, birthtimeMs, size } = await file.stat();
      const id = `${ino}/${birthtimeMs}`;
      for (let from = (cursor[id] ?? 0) > size ? 0 : (cursor[id] ?? 0); from < size; ) {
        const chunk = await wholeLines(file, from, size);
        if (chunk.length === 0) break;
        await ship(chunk.toString().split('\n'));
        from += chunk.length;
        cursor[id] = from;
        await files.write(CURSOR, JSON.stringify(Object.fromEntries(Object.entries(cursor).slice(-FILES_KNOWN))));
      }
    } finally {
      await file.close();
    }
  }
}
