// Seeded random sequences of requests, faults, lost machines and sweeps, on several clusters.
import { FULL, seeded } from './faults';
import { play } from './play';
import { replayOf, type Step, search } from './sequences';
import { onSite, type Site } from './site';
import { say, tally } from './tally';

const { SLIPWAY_FAULTS_REPLAY: REPLAY, SLIPWAY_FAULTS_RUNS: RUNS = '2' } = process.env;
const SIZE = FULL ? { runs: Number(RUNS), length: 10, shrinkMs: 600_000 } : { runs: 1, length: 2, shrinkMs: 60_000 };

async function counted(site: Site, steps: Step[], shrinking = false) {
  const { counts, findings } = await play(site, steps);
  if (!shrinking) tally('sequences', 'random', counts, findings);
  if (findings.length > 0) say(`This sequence of ${steps.length} fails: ${replayOf(steps)}`);
  return findings;
}

if (REPLAY) {
  const replay = () => onSite(async (site) => expect(await counted(site, JSON.parse(REPLAY))).toEqual([]));
  test('sequences: a replay', replay, 3_600_000);
} else {
  test.concurrent.each(FULL ? [1, 2] : [1])(
    'sequences: whatever comes in whichever order, the observer finds nothing (series %i)',
    (series) =>
      onSite(async (site) => {
        const seed = Math.floor(seeded('sequences', series) * 2 ** 31);
        expect(await search({ ...SIZE, seed, play: (...run) => counted(site, ...run) })).toBeUndefined();
      }),
    3_600_000,
  );
}
