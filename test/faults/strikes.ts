// From the calls of a calm run to the faults that are still to strike, in batches.
import { type Call, FAULTS, type FaultName, faultOf, faultOn, isRead, seeded, shuffled } from './faults';

/** A call that is made often, such as a write to the table, is struck at several places. */
const CALLS_FOR_A_STRIKE = 25;
const MAX_STRIKES_ON_A_CALL = 3;
/** Step Functions tries a step 21 times, Lambda tries an event 3 times, and all deaths could fall in one of them. */
const deathsInABatch = (caller: string) => (caller.endsWith('-events') ? 2 : 18);
/** After its seeded place, a strike that did not land is aimed at the first such call. */
const TRIES = 2;

export type Strike = Call & { caller: string; skip: number; fault: FaultName };

export const kindOf = ({ caller, service, action }) => `${caller} ${service}:${action}`;

/** AWS never answers a consistent read of the table with less than it holds. */
const mayBeEmpty = (call) => isRead(call) && (call.service !== 'dynamodb' || call.params.IndexName !== undefined);

/** Each function's each kind of call, at seeded places. Polls vary in number, so only their first half is used. */
export function strikesOn(calls, fault: FaultName): Strike[] {
  const counts = new Map<string, number>();
  for (const { caller, service, action } of fault === 'empty' ? calls.filter(mayBeEmpty) : calls) {
    const key = JSON.stringify({ caller, service, action });
    counts.set(key, (counts.get(key) ?? 0) + 1);
  }
  const strikes = [...counts].flatMap(([key, count]) => {
    const call = JSON.parse(key);
    const length = Math.min(MAX_STRIKES_ON_A_CALL, Math.ceil(count / CALLS_FOR_A_STRIKE));
    const range = isRead(call) || length > 1 ? count / 2 : count;
    return Array.from({ length }, (_, index) => ({
      ...call,
      fault,
      skip: Math.floor(seeded(key, fault, index) * range),
    }));
  });
  return shuffled(strikes);
}

/** As `local faults` takes them. */
export const faultsOf = (strikes: Strike[]) =>
  strikes.map(({ fault, ...place }) => ({ ...place, ...faultOn(place, fault), times: 1 }));

/** Hands out batches until every kind of call has met every fault, or has been aimed at in vain. */
export class Batches {
  private waiting: Strike[];
  private readonly misses = new Map<Strike, number>();
  /** Kinds of call, each with a fault that it has not met. */
  private readonly unmet: Set<string>;

  constructor(calmCalls) {
    // In this order, a call that is made only once meets them all, as it is repeated.
    this.waiting = [...FAULTS, 'empty' as const].flatMap((fault) => strikesOn(calmCalls, fault));
    this.unmet = new Set(this.waiting.map((strike) => `${kindOf(strike)} ${strike.fault}`));
  }

  /** Empty answers have batches of their own, since they alone may stop an operation. */
  next(): Strike[] {
    const deaths = new Map<string, number>();
    const errors = this.waiting.filter(({ fault, caller }) => {
      if (fault !== 'death') return fault !== 'empty';
      deaths.set(caller, (deaths.get(caller) ?? 0) + 1);
      return deaths.get(caller) <= deathsInABatch(caller);
    });
    return errors.length > 0 ? errors : this.waiting;
  }

  /** A few errors, and a few empty answers. */
  sample(size: number): Strike[][] {
    const empties = this.waiting.filter(({ fault }) => fault === 'empty');
    return [this.next(), empties].map((strikes) => shuffled(strikes).slice(0, size));
  }

  /** An operation that was cut short did not come to its later calls, so their strikes have not missed. */
  note(batch: Strike[], calls, cutShort: boolean): void {
    const landed = calls.filter(faultOf).map((call) => `${kindOf(call)} ${faultOf(call)}`);
    for (const each of landed) this.unmet.delete(each);
    const spared = cutShort && landed.length > 0;
    const isOver = (strike: Strike) => {
      const name = `${kindOf(strike)} ${strike.fault}`;
      if (landed.includes(name)) return landed.splice(landed.indexOf(name), 1).length > 0;
      if (spared) return false;
      this.misses.set(strike, (this.misses.get(strike) ?? 0) + 1);
      strike.skip = 0;
      return !this.unmet.has(name) || this.misses.get(strike) === TRIES;
    };
    const over = batch.filter(isOver);
    this.waiting = this.waiting.filter((strike) => !over.includes(strike));
  }

  get missed(): string[] {
    return [...this.unmet].sort();
  }
}
