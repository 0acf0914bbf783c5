// Calls that a `hold` fault keeps waiting, so that a test can act at an exact point of a workflow.
import { EventEmitter, once } from 'node:events';
import { type Call, stateOf } from './call';

export type HeldCall = Pick<Call, 'service' | 'action' | 'caller' | 'params' | 'json'> & { state?: string };

const LONGEST_POLL_MS = 1_000;

export class Holds {
  private readonly waiting: { call: HeldCall; resume: () => void }[] = [];
  private readonly changes = new EventEmitter();

  /** Settles when the call may go on. */
  hold(call: Call): Promise<void> {
    const { service, action, caller, params, json } = call;
    return new Promise((resume) => {
      this.waiting.push({ call: { service, action, caller, state: stateOf(call), params, json }, resume });
      this.changes.emit('change');
    });
  }

  /** The call that has waited longest. If there is none, it waits a moment for one. */
  async oldest(): Promise<HeldCall | null> {
    if (this.waiting.length === 0) {
      await once(this.changes, 'change', { signal: AbortSignal.timeout(LONGEST_POLL_MS) }).catch(() => undefined);
    }
    return this.waiting[0]?.call ?? null;
  }

  releaseOldest(): void {
    this.waiting.shift()?.resume();
  }

  releaseAll(): void {
    for (const { resume } of this.waiting.splice(0)) resume();
    this.changes.emit('change');
  }
}
