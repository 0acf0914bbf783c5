/** The time of the modelled AWS, which runs `scale` times as fast as the wall clock. All values are in seconds. */
export class ModelClock {
  private readonly origin = performance.now();
  private readonly timers = new Set<NodeJS.Timeout>();
  private stopped = false;

  constructor(readonly scale = 1) {}

  /** Model seconds since the clock was made. */
  now(): number {
    return ((performance.now() - this.origin) / 1000) * this.scale;
  }

  /** Runs `action` after some model seconds, unless the clock is stopped first. Returns a way to cancel it. */
  after(seconds: number, action: () => unknown): () => void {
    if (this.stopped) return () => {};
    const timer = setTimeout(
      async () => {
        this.timers.delete(timer);
        try {
          await action();
        } catch (error) {
          if (!this.stopped) console.error('A timed change in the local cloud failed:', error);
        }
      },
      (seconds * 1000) / this.scale,
    );
    this.timers.add(timer);
    return () => {
      clearTimeout(timer);
      this.timers.delete(timer);
    };
  }

  /** Never settles once the clock is stopped. */
  sleep(seconds: number): Promise<void> {
    return new Promise((resolve) => this.after(seconds, resolve));
  }

  stop(): void {
    this.stopped = true;
    for (const timer of this.timers) clearTimeout(timer);
    this.timers.clear();
  }
}
