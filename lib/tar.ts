// It uses only the library's encoders: its streams would add 50 kB to a function's bundle.
import { gzipSync } from 'node:zlib';
import { Header } from 'tar/header';
import { Pax } from 'tar/pax';

const BLOCK = 512;

export const TAR_END: Buffer = Buffer.alloc(2 * BLOCK);

/** What comes before a file's content in a tar archive, and what after. */
export function tarEntry(
  path: string,
  size: number,
  { mode = 0o644, mtime = new Date(0) } = {},
): Record<'head' | 'padding', Buffer> {
  const header = Buffer.alloc(BLOCK);
  const needsPax = new Header({ path, type: 'File', size, mode, mtime, uid: 0, gid: 0 }).encode(header);
  return {
    head: needsPax ? Buffer.concat([new Pax({ path }).encode(), header]) : header,
    padding: Buffer.alloc((BLOCK - (size % BLOCK)) % BLOCK),
  };
}

/** A .tar.gz of text files, by path. The same arguments give the same bytes. */
export function tarGz(files: Record<string, string>, options?: { mode?: number; mtime?: Date }): Buffer {
  const blocks = Object.entries(files).flatMap(([path, text]) => {
    const body = Buffer.from(text);
    const { head, padding } = tarEntry(path, body.length, options);
    return [head, body, padding];
  });
  return gzipSync(Buffer.concat([...blocks, TAR_END]));
}
