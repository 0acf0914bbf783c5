import { gzipSync } from 'node:zlib';

const BLOCK = 512;

function header(path: string, size: number): Buffer {
  const block = Buffer.alloc(BLOCK);
  const octal = (value: number, offset: number, digits: number): number =>
    block.write(value.toString(8).padStart(digits, '0'), offset);
  block.write(path, 0, 100);
  octal(0o644, 100, 7);
  octal(size, 124, 11);
  // The checksum is taken with spaces in its own place. The 0 after it marks a plain file.
  block.write('        0', 148);
  octal(
    block.reduce((sum, byte) => sum + byte),
    148,
    6,
  );
  return block;
}

/** A gzipped tar of a few small files with short paths. */
export function archiveOf(files: Record<string, string>): Buffer {
  const blocks = Object.entries(files).flatMap(([path, text]) => {
    const body = Buffer.from(text);
    return [header(path, body.length), body, Buffer.alloc((BLOCK - (body.length % BLOCK)) % BLOCK)];
  });
  return gzipSync(Buffer.concat([...blocks, Buffer.alloc(2 * BLOCK)]));
}
