// Reading from the makers. Nothing here ends well unless it had the checksum that its maker gives.
import { createHash } from 'node:crypto';
import { basename } from 'node:path';
import { checksumIn, type Download } from '../../protocol/artifacts';

/** A file as it streams in. The stream ends with an error if the file is not what it should be. */
export interface Content {
  chunks: AsyncIterable<Uint8Array>;
  sha256?: string;
}

export async function get(url: string, signal: AbortSignal, accept = '*/*'): Promise<Response> {
  const reply = await fetch(url, { signal, headers: { accept } });
  if (reply.ok) return reply;
  await reply.body?.cancel();
  throw new Error(`${url} answered HTTP ${reply.status}`);
}

export function requireHash(url: string, actual: string, expected: string): void {
  if (actual !== expected) throw new Error(`${url} has the SHA-256 ${actual}, but its maker gives ${expected}`);
}

export async function* checked(url: string, expected: string, signal: AbortSignal): AsyncIterable<Uint8Array> {
  const hash = createHash('sha256');
  for await (const chunk of (await get(url, signal)).body ?? []) {
    hash.update(chunk);
    yield chunk;
  }
  requireHash(url, hash.digest('hex'), expected);
}

export async function programOf({ url, checksumUrl }: Download, signal: AbortSignal): Promise<Content> {
  const sha256 = checksumIn(await (await get(checksumUrl, signal)).text(), basename(url));
  if (!sha256) throw new Error(`${checksumUrl} gives no checksum of ${basename(url)}`);
  return { chunks: checked(url, sha256, signal), sha256 };
}
