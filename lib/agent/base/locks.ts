import { createServer, type Server } from 'node:net';
import { setTimeout as delay } from 'node:timers/promises';
import { sha256 } from '../../sha256';
import type { Bucket } from '../../store/bucket/bucket';
import { parseRecord } from '../../store/bucket/records';
import { NotReady } from './errors';

interface Held {
  holder: string;
  expiresAt: string;
}

/** A lock among members: one object, changed only by conditional writes. A dead holder's lock runs out. */
export class BucketLock {
  constructor(
    private readonly bucket: Bucket,
    private readonly key: string,
    /** A member's name, so that its replacement takes over at once. */
    private readonly holder: string,
    private readonly seconds: number,
  ) {}

  /** Takes or extends the lock. False if another holds it. */
  async take(): Promise<boolean> {
    const found = await this.read();
    if (found && found.holder !== this.holder && Date.parse(found.expiresAt) > Date.now()) return false;
    return this.write(Date.now() + this.seconds * 1000, found?.etag);
  }

  /** Extends the lock, or throws if another has had it since. Call it before each change that the lock guards. */
  async keep(): Promise<void> {
    const found = await this.read();
    if (found?.holder === this.holder && (await this.write(Date.now() + this.seconds * 1000, found.etag))) return;
    throw new LockLost(`${this.key} passed to ${found?.holder ?? 'nobody'}`);
  }

  async release(): Promise<void> {
    const found = await this.read();
    if (found?.holder === this.holder) await this.write(0, found.etag);
  }

  private async read(): Promise<(Held & { etag: string }) | undefined> {
    const object = await this.bucket.read(this.key);
    // A damaged lock is held by nobody.
    return object && { holder: '', expiresAt: '', ...parseRecord<Held>(object.body), etag: object.etag };
  }

  private async write(until: number, etag: string | undefined): Promise<boolean> {
    const held: Held = { holder: this.holder, expiresAt: new Date(until).toISOString() };
    if (await this.bucket.writeJson(this.key, held, etag ? { ifMatch: etag } : { ifAbsent: true })) return true;
    // A write that was sent twice is refused the second time.
    const found = await this.read();
    return found?.holder === held.holder && found.expiresAt === held.expiresAt;
  }
}

export class LockLost extends NotReady {}

function listen(address: string): Promise<Server | undefined> {
  return new Promise((resolve, reject) => {
    const server = createServer((socket) => socket.destroy());
    server.on('error', (error: NodeJS.ErrnoException) =>
      error.code === 'EADDRINUSE' ? resolve(undefined) : reject(error),
    );
    server.listen(address, () => resolve(server));
  });
}

/** A lock among one machine's processes. It is an abstract socket, which the kernel frees when its holder dies. */
export async function withMachineLock<T>(instanceId: string, name: string, work: () => Promise<T>): Promise<T> {
  const address = `\0slipway-${sha256(`${instanceId}/${name}`)}`;
  let server = await listen(address);
  while (!server) {
    await delay(200);
    server = await listen(address);
  }
  try {
    return await work();
  } finally {
    server.close();
  }
}
