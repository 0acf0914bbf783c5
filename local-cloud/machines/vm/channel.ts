import { createInterface } from 'node:readline';
import type { Duplex } from 'node:stream';

interface Answer {
  id?: number;
  return?: unknown;
  error?: { desc: string };
}

const TIMEOUT_MS = 120_000;

/** Speaks to QEMU's monitor or to its agent in the guest. Both take a JSON command, and answer with a line. */
export class Channel {
  private readonly waiting = new Map<number, (answer: Answer) => void>();
  private serial = 0;

  constructor(private readonly stream: Duplex) {
    createInterface({ input: stream })
      .on('line', (line) => this.read(line))
      .on('error', () => stream.destroy());
    stream.on('error', () => stream.destroy());
    stream.on('close', () => {
      for (const settle of this.waiting.values()) settle({ error: { desc: 'the guest has ended' } });
    });
  }

  call<Result>(execute: string, args: object = {}, timeoutMs = TIMEOUT_MS): Promise<Result> {
    return new Promise((resolve, reject) => {
      const id = this.serial++;
      const settle = ({ return: result, error }: Answer): void => {
        clearTimeout(timer);
        this.waiting.delete(id);
        if (error) reject(new Error(`${execute}: ${error.desc}`));
        else resolve(result as Result);
      };
      const timer = setTimeout(() => settle({ error: { desc: 'no answer' } }), timeoutMs);
      this.waiting.set(id, settle);
      if (this.stream.destroyed) settle({ error: { desc: 'the guest has ended' } });
      else this.stream.write(`${JSON.stringify({ execute, arguments: args, id })}\n`);
    });
  }

  private read(line: string): void {
    try {
      const answer: Answer = JSON.parse(line);
      this.waiting.get(answer.id ?? -1)?.(answer);
    } catch {
      // A reboot has cut the line short.
    }
  }
}
