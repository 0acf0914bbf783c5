import { gzipSync } from 'node:zlib';
import { Header } from 'tar/header';
import { Pax } from 'tar/pax';

const BLOCK = 512;

/**
 * A .tar.gz of text files, by path. The same arguments give the same bytes.
 * It uses only the library's encoders: its streams would add 50 kB to a function's bundle.
 */
export function tarGz(files: Record<string, string>, { mode = 0o644, mtime = new Date(0) } = {}): Buffer {
  const blocks = Object.entries(files).flatMap(([path, text]) => {
    const body = Buffer.from(text);
    const header = Buffer.alloc(BLOCK);
    const needsPax = new Header({ path, type: 'File', size: body.length, mode, mtime, uid: 0, gid: 0 }).encode(header);
    const padding = Buffer.alloc((BLOCK - (body.length % BLOCK)) % BLOCK);
    return [...(needsPax ? [new Pax({ path }).encode()] : []), header, body, padding];
  });
  return gzipSync(Buffer.concat([...blocks, Buffer.alloc(2 * BLOCK)]));
}
