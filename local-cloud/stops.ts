import { setTimeout as delay } from 'node:timers/promises';

const PATIENCE_MS = 10_000;

/** What must be stopped, last started first. One part that fails or hangs does not keep the others alive. */
export class Stops {
  private readonly parts: { stop(): unknown }[] = [];

  add<Part extends { stop(): unknown }>(part: Part): Part {
    this.parts.push(part);
    return part;
  }

  async run(): Promise<void> {
    for (let part = this.parts.pop(); part; part = this.parts.pop()) {
      try {
        await Promise.race([part.stop(), delay(PATIENCE_MS)]);
      } catch (error) {
        console.error('A part of the local cloud did not stop cleanly:', error);
      }
    }
  }
}
