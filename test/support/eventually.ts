import { setTimeout as delay } from 'node:timers/promises';

/** Gives the first truthy answer. */
export async function eventually<Value>(poll: () => Value | Promise<Value>, seconds = 90) {
  for (const deadline = Date.now() + seconds * 1000; Date.now() < deadline; await delay(50)) {
    const value = await poll();
    if (value) return value;
  }
  throw new Error(`Still not so after ${seconds} s: ${poll}`);
}
