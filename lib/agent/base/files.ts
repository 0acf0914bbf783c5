import { randomUUID } from 'node:crypto';
import { existsSync } from 'node:fs';
import { mkdir, open, readFile, rename, rm } from 'node:fs/promises';
import { dirname, join } from 'node:path';

/** A machine's files, by their paths on that machine. */
export class Files {
  constructor(private readonly root: string) {}

  /** The path to give to `node:fs` and to programs. */
  path(path: string): string {
    return join(this.root, path);
  }

  exists(path: string): boolean {
    return existsSync(this.path(path));
  }

  text(path: string): Promise<string> {
    return readFile(this.path(path), 'utf8');
  }

  async textIfAny(path: string): Promise<string | undefined> {
    return this.exists(path) ? this.text(path) : undefined;
  }

  async json<T>(path: string): Promise<T | undefined> {
    return this.exists(path) ? (JSON.parse(await this.text(path)) as T) : undefined;
  }

  /** All or nothing, even across a power cut. */
  async write(path: string, content: string | Uint8Array, mode = 0o600): Promise<void> {
    const folder = dirname(this.path(path));
    await mkdir(folder, { recursive: true });
    // The kubelet ignores names that start with a dot.
    const draft = join(folder, `.${randomUUID()}`);
    const file = await open(draft, 'wx', 0o600);
    try {
      await file.writeFile(content);
      await file.chmod(mode);
      await file.sync();
    } finally {
      await file.close();
    }
    await rename(draft, this.path(path));
  }

  async makeFolder(path: string): Promise<void> {
    await mkdir(this.path(path), { recursive: true, mode: 0o700 });
  }

  async move(from: string, to: string): Promise<void> {
    await mkdir(dirname(this.path(to)), { recursive: true });
    await rename(this.path(from), this.path(to));
  }

  async remove(path: string): Promise<void> {
    await rm(this.path(path), { recursive: true, force: true });
  }
}
