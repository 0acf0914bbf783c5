import { existsSync } from 'node:fs';
import { mkdir, rm, writeFile } from 'node:fs/promises';
import { homedir } from 'node:os';
import { dirname, join, resolve } from 'node:path';
import { withLock } from './lock';

/** Receives one line for each slow thing that starts. */
export type Progress = (line: string) => void;

const COMPLETE = '.complete';

export function cacheRoot(): string {
  return resolve(process.env.XDG_CACHE_HOME || join(homedir(), '.cache'), 'slipway');
}

export function isCached(name: string): boolean {
  return existsSync(join(cacheRoot(), name, COMPLETE));
}

/**
 * Gives the cache's folder of this name, and has `fill` create it if no earlier call finished doing so.
 * It is filled in place, under a lock, because a conda environment cannot be moved.
 */
export async function cached(name: string, fill: (folder: string) => Promise<void>): Promise<string> {
  const folder = join(cacheRoot(), name);
  if (isCached(name)) return folder;
  await mkdir(dirname(folder), { recursive: true });
  await withLock(folder, async () => {
    if (isCached(name)) return;
    await rm(folder, { recursive: true, force: true });
    await fill(folder);
    await writeFile(join(folder, COMPLETE), '');
  });
  return folder;
}
