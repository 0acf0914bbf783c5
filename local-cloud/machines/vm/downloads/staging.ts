import { copyFile, mkdir, mkdtemp, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';

/** By path: a file to copy, or a script's text. */
export type Contents = Record<string, string | { script: string }>;

export async function place(path: string, source: Contents[string]): Promise<void> {
  await mkdir(dirname(path), { recursive: true });
  if (typeof source === 'string') await copyFile(source, path);
  else await writeFile(path, source.script, { mode: 0o755 });
}

/** Gives a new folder under `scratch` that holds the contents. */
export async function staged(scratch: string, contents: Contents): Promise<string> {
  const folder = join(await mkdtemp(join(scratch, 'stage-')), 'root');
  for (const [path, source] of Object.entries(contents)) await place(join(folder, path), source);
  return folder;
}
