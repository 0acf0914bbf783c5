import { randomInt } from 'node:crypto';
import { once } from 'node:events';
import { get, type RequestOptions } from 'node:https';
import { createServer, type ListenOptions, type Socket } from 'node:net';
import type { Duplex } from 'node:stream';

const HEALTH_TIMEOUT_MS = 10_000;

/** One of some 15 million, so that two local clouds on a computer are unlikely to meet. */
export function loopbackAddress(): string {
  return [127, randomInt(1, 255), randomInt(0, 256), randomInt(1, 255)].join('.');
}

/** An address keeps its hardware address, as an interface does, so that neighbours find a replacement at once. */
export function hardwareAddress(address: string): string {
  return [2, 0, ...address.split('.').map(Number)].map((byte) => byte.toString(16).padStart(2, '0')).join(':');
}

/** Like a load balancer's check, this one does not verify the certificate. Without a path, any answer passes. */
export function passesCheck(target: RequestOptions, path: string | undefined): Promise<boolean> {
  const options = { ...target, path, rejectUnauthorized: false, agent: false };
  return new Promise((resolve) => {
    get({ ...options, signal: AbortSignal.timeout(HEALTH_TIMEOUT_MS) }, (response) => {
      resolve(path === undefined || response.statusCode === 200);
      response.resume();
    }).on('error', () => resolve(false));
  });
}

export interface Listener {
  /** Also cuts the open connections. */
  close(): void;
}

export async function listen(at: ListenOptions, accept: (socket: Socket) => unknown): Promise<Listener> {
  const open = new Set<Socket>();
  const server = createServer({ noDelay: true }, async (socket) => {
    open.add(socket);
    socket.on('close', () => open.delete(socket)).on('error', () => socket.destroy());
    try {
      await accept(socket);
    } catch {
      socket.destroy();
    }
  });
  await once(server.listen(at), 'listening');
  return {
    close() {
      server.close();
      for (const socket of open) socket.destroy();
    },
  };
}

/** Passes bytes both ways until either side has gone. */
export function splice(one: Duplex, other: Duplex): void {
  for (const [from, to] of [
    [one, other],
    [other, one],
  ] as const) {
    from.on('error', () => to.destroy());
    // Ending, unlike destroying, first delivers what was written.
    from.on('close', () => to.end(() => to.destroy()));
    if (from.destroyed) to.destroy();
    from.pipe(to);
  }
}
