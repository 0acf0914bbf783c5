import { createHash } from 'node:crypto';
import { createReadStream } from 'node:fs';
import { pipeline } from 'node:stream/promises';
import type { AgentContext } from '../base/context';
import { paths } from '../base/paths';

/** For etcd's tools on a database of several gigabytes. */
export const LONG_SECONDS = 1800;

/** An empty private folder. Each name has one user at a time, who clears what a killed one left. */
export function withScratch<T>(
  { files, alone }: AgentContext,
  name: string,
  work: (folder: string) => Promise<T>,
): Promise<T> {
  const folder = `${paths.state}/scratch/${name}`;
  return alone(folder, async () => {
    await files.remove(folder);
    await files.makeFolder(folder);
    try {
      return await work(folder);
    } finally {
      await files.remove(folder);
    }
  });
}

/** Of the whole file, or of its bytes up to and including `end`. */
export async function fileSha256(path: string, end?: number): Promise<string> {
  const hash = createHash('sha256');
  await pipeline(createReadStream(path, { end }), hash);
  return hash.digest('hex');
}
