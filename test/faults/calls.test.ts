// The calls of every operation meet every fault, through the deployed API, state machines and functions.
import { FULL, faultOf, shuffled } from './faults';
import { type Named, SCENARIOS } from './operations';
import { onSite, type Site } from './site';
import { Batches, faultsOf, objectOf, type Strike, sweepMissedStatus } from './strikes';
import { say } from './tally';
import { Trials } from './trials';

const SAMPLED_STRIKES = 12;
/** Some calls are made only when an answer is slow, so a few of a calm run's may not come again. */
const MOST_MISSED = 0.1;

async function strike(trials: Trials, batch: Strike[]) {
  const request = await trials.prepare();
  const { subject } = trials;
  const { problem, calls, operation } = await subject.perform(request, { faults: faultsOf(batch) });
  const struck = calls.filter(faultOf);
  const last = struck.slice(-4).map((call) => [faultOf(call), call.caller, call.action, objectOf(call)].join(' '));
  subject.story.push(`under ${struck.length} faults, the last of them: ${last.join(', ')}`);
  // Told that a backup or an image does not exist, an operation may refuse, but only before it has changed anything.
  const untouched = !operation || (operation.error?.code !== 'InternalError' && operation.steps.length === 1);
  // Told that something is missing, a sweep may mend that first, and leave the sick machine to the next sweep.
  const putOff =
    (request.sick !== undefined || request.maintains) &&
    operation?.kind === 'repair' &&
    operation.status === 'succeeded';
  const toldMissing = (untouched || putOff) && batch.every(({ fault }) => fault === 'empty');
  // Without another member's status, auto repair must leave a member alone.
  const heldBack = trials.scenario.name === 'sick member' && !operation && sweepMissedStatus(calls);
  // A sweep that could not check the cluster leaves its maintenance to the next.
  const unchecked = request.maintains && !operation && struck.some(({ caller }) => caller.endsWith('-sweep'));
  const stopped = problem !== undefined && (toldMissing || heldBack || unchecked);
  if (stopped && FULL) say(`Stopped by an empty or missing answer (${last.at(-1)}): ${problem}`);
  else if (problem && !stopped) subject.report('failed', problem);
  if (problem && !subject.isReady) await subject.bringToRest();
  trials.count({ faults: struck.map(faultOf), stopped });
  return { calls, problem, struck };
}

async function strikeAll(site: Site, scenario: Named) {
  const trials = new Trials(site, 'calls', scenario);
  const batches = new Batches((await trials.calm()).calls);
  const aimed = batches.missed.length;
  if (FULL) {
    for (let batch = batches.next(); batch; batch = batches.next()) {
      const { calls, problem } = await strike(trials, batch);
      batches.note(batch, calls, problem !== undefined);
    }
    trials.count({ missed: batches.missed });
    expect(batches.missed.length).toBeLessThan(aimed * MOST_MISSED);
  } else {
    for (const batch of batches.sample(SAMPLED_STRIKES)) expect((await strike(trials, batch)).struck).not.toEqual([]);
  }
  await trials.clear();
  expect(trials.found).toEqual([]);
}

const standing = SCENARIOS.filter(({ oneWay, kind }) => !oneWay && kind !== 'create' && kind !== 'delete');

test.concurrent.each(FULL ? SCENARIOS : shuffled(standing).slice(0, 1))(
  'calls: $name ends well whichever call is struck',
  (scenario) => onSite((site) => strikeAll(site, scenario)),
  3_600_000,
);
