// From the calls of a calm run to the faults that are still to strike, in batches.
import { type Call, FAULTS, type FaultName, faultOf, faultOn, isRead, seeded, shuffled } from './faults';

/** Step Functions tries a step 21 times, Lambda tries an event 3 times, and all deaths could fall in one of them. */
const deathsInABatch = (caller: string) => (caller.endsWith('-events') ? 2 : 20);
/** Empty answers are dealt out over several runs, since the wait that one causes would hide what its neighbour does. */
const RUNS_WITH_EMPTIES = 4;

/** A kind of call, and how many like it are let through first. */
export type Strike = Call & { caller: string; skip: number; fault: FaultName };

export const kindOf = ({ caller, service, action }) => `${caller} ${service}:${action}`;

/** AWS never answers a consistent read of the table with less than it holds. */
const mayBeEmpty = (call) => isRead(call) && (call.service !== 'dynamodb' || call.params.IndexName !== undefined);

/** Each function's each kind of call, and how often it was made. */
function kindsOf(calls) {
  const kinds = new Map<string, Call & { caller: string; count: number }>();
  for (const call of calls) {
    const { caller, service, action } = call;
    kinds.set(kindOf(call), { caller, service, action, count: (kinds.get(kindOf(call))?.count ?? 0) + 1 });
  }
  return [...kinds.values()];
}

/** Each kind at a seeded place, and at one more for every `spacing` calls. Polls vary, so only their first half is used. */
export function strikesOn(calls, fault: FaultName, spacing = (_call: Call) => 25): Strike[] {
  const strikes = kindsOf(calls).flatMap(({ count, ...call }) => {
    const length = Math.max(1, Math.ceil(count / spacing(call)));
    const range = (isRead(call) ? count / 2 : count) / length;
    const placeIn = (part: number) => Math.floor((part + seeded(kindOf(call), fault, part)) * range);
    return Array.from({ length }, (_, part) => ({ ...call, fault, skip: placeIn(part) }));
  });
  return shuffled(strikes);
}

const strikesOnEach = (calls, fault: FaultName): Strike[] =>
  kindsOf(calls).flatMap(({ count, ...call }) =>
    Array.from({ length: count }, (_, skip) => ({ ...call, fault, skip })),
  );

/** As `local faults` takes them. In this order, a struck call and its repeat count as one place for later strikes. */
export const faultsOf = (strikes: Strike[]) =>
  strikes
    .toSorted((a, b) => a.skip - b.skip)
    .map(({ fault, ...place }) => ({ ...place, ...faultOn(place, fault), times: 1 }));

/** The strikes that a run's call log shows. */
function landedIn(calls): Strike[] {
  const passed = new Map<string, number>();
  return calls.flatMap((call) => {
    const [fault, skip] = [faultOf(call), passed.get(kindOf(call)) ?? 0];
    if (!fault) passed.set(kindOf(call), skip + 1);
    return fault ? { ...call, fault, skip } : [];
  });
}

export const objectOf = ({ params }) => (typeof params.Key === 'string' ? params.Key : '');

/** Of a call that meets a 5xx each time, before the product's client gives up. */
const TRIES = 4;

/** The members' statuses are read side by side, so the strikes meant for several can all fall on the tries of one. */
export function sweepMissedStatus(calls): boolean {
  const reads = calls.filter((call) => call.caller.endsWith('-sweep') && objectOf(call).includes('/members/status/'));
  const inARow = new Map<string, number>();
  return reads.some((call) => {
    const tries = faultOf(call) ? (inARow.get(objectOf(call)) ?? 0) + 1 : 0;
    inARow.set(objectOf(call), tries);
    return tries >= TRIES;
  });
}

/** As few batches as hold these, with no more deaths than a function survives. */
function survivable(strikes: Strike[]): Strike[][] {
  const batches: Strike[][] = [];
  const deaths = new Map<string, number>();
  for (const strike of strikes) {
    const earlier = strike.fault === 'death' ? (deaths.get(strike.caller) ?? 0) : 0;
    if (strike.fault === 'death') deaths.set(strike.caller, earlier + 1);
    const index = Math.floor(earlier / deathsInABatch(strike.caller));
    batches[index] = [...(batches[index] ?? []), strike];
  }
  return batches;
}

const isEmpty = ({ fault }: Strike) => fault === 'empty';
const nameOf = (strike: Strike) => `${kindOf(strike)} ${strike.fault}`;

/**
 * Every call of a calm run meets each error, and every read an empty answer. A death costs a new process, and after a
 * read it leaves nothing new behind, so deaths strike each kind of call, and writes more densely.
 */
export class Batches {
  private readonly waiting: Strike[][];
  /** Kinds of call, each with a fault that it has not met, aimed at the first such call. */
  private readonly unmet = new Map<string, Strike>();
  private aimedAgain = false;

  constructor(calmCalls) {
    const errors = FAULTS.filter((fault) => fault !== 'death').map((fault) => strikesOnEach(calmCalls, fault));
    const deaths = survivable(strikesOn(calmCalls, 'death', (call) => (isRead(call) ? Infinity : 8)));
    const empties = strikesOnEach(calmCalls.filter(mayBeEmpty), 'empty');
    const runOf = (strike: Strike) => Math.floor(strike.skip + seeded(kindOf(strike)) * 100) % RUNS_WITH_EMPTIES;
    const dealt = Array.from({ length: RUNS_WITH_EMPTIES }, (_, run) => empties.filter((each) => runOf(each) === run));
    this.waiting = [...errors, ...deaths, ...dealt].filter(({ length }) => length > 0);
    for (const strike of this.waiting.flat()) this.unmet.set(nameOf(strike), { ...strike, skip: 0 });
  }

  /** Empty answers have batches of their own, since they alone may stop an operation. */
  next(): Strike[] | undefined {
    if (this.waiting.length === 0 && !this.aimedAgain) {
      this.aimedAgain = true;
      const unmet = [...this.unmet.values()];
      const batches = [...survivable(unmet.filter((strike) => !isEmpty(strike))), unmet.filter(isEmpty)];
      this.waiting.push(...batches.filter(({ length }) => length > 0));
    }
    return this.waiting.shift();
  }

  /** A few errors and deaths, and a few empty answers. */
  sample(size: number): Strike[][] {
    const all = this.waiting.flat();
    return [all.filter((each) => !isEmpty(each)), all.filter(isEmpty)].map((some) => shuffled(some).slice(0, size));
  }

  /** An operation that was cut short did not come to its later calls, so their strikes wait for the next run. */
  note(batch: Strike[], calls, cutShort: boolean): void {
    const landed = landedIn(calls);
    for (const strike of landed) this.unmet.delete(nameOf(strike));
    const spared = batch.filter((aim) => !landed.some((hit) => hit.skip === aim.skip && nameOf(hit) === nameOf(aim)));
    if (cutShort && spared.length > 0 && spared.length < batch.length) this.waiting.unshift(spared);
  }

  get missed(): string[] {
    return [...this.unmet.keys()].sort();
  }
}
