import { type Installed, Sandbox } from './sandbox';

// A burst waits for a process, so that it cannot use up this machine's memory.
const MAX_PROCESSES = 10;
const IDLE_MS = 60_000;

/** The processes of one function. */
export class Pool {
  private readonly all = new Set<Sandbox>();
  private readonly idle: { sandbox: Sandbox; since: number }[] = [];
  private readonly waiting: (() => void)[] = [];
  private busy = 0;
  private retired = false;

  constructor(private readonly installed: Installed) {}

  /** Starts a process ahead of the first invocation. */
  warm(): void {
    if (this.all.size === 0) this.idle.push({ sandbox: this.create(), since: Date.now() });
  }

  async use<Result>(action: (sandbox: Sandbox) => Promise<Result>): Promise<Result> {
    if (this.busy < MAX_PROCESSES) this.busy++;
    else await new Promise<void>((resolve) => this.waiting.push(resolve));
    const sandbox = this.take();
    try {
      return await action(sandbox);
    } finally {
      this.giveBack(sandbox);
    }
  }

  find(id: string): Sandbox | undefined {
    return [...this.all].find((sandbox) => sandbox.id === id);
  }

  /** Lets running invocations finish, and keeps no process afterwards. */
  retire(): void {
    this.retired = true;
    for (const { sandbox } of this.idle.splice(0)) void sandbox.kill();
  }

  async stop(): Promise<void> {
    this.waiting.length = 0;
    await Promise.all([...this.all].map((sandbox) => sandbox.kill()));
  }

  private take(): Sandbox {
    for (let entry = this.idle.pop(); entry; entry = this.idle.pop()) if (entry.sandbox.alive) return entry.sandbox;
    return this.create();
  }

  private create(): Sandbox {
    const sandbox = new Sandbox(this.installed);
    this.all.add(sandbox);
    void sandbox.ended.then(() => this.all.delete(sandbox));
    return sandbox;
  }

  private giveBack(sandbox: Sandbox): void {
    while (Date.now() - (this.idle[0]?.since ?? Infinity) > IDLE_MS) void this.idle.shift()?.sandbox.kill();
    if (this.retired) void sandbox.kill();
    else this.idle.push({ sandbox, since: Date.now() });
    const next = this.waiting.shift();
    if (next) next();
    else this.busy--;
  }
}
