// A changed flag, a restore and a roll for each seed, against their floors. Their cluster is made with late registration.
import { setTimeout as delay } from 'node:timers/promises';
import { type Durations, seededDurations } from '../../local-cloud/endpoint/durations';
import { type BenchCloud, benchCloud, modelSeconds, succeeded } from '../harness/cloud';
import { clusterSpec, NAME, SHAPE, WORKERS } from '../harness/cluster';
import { timedCreate } from '../harness/create';
import { reconfigureFloor, restoreFloor, rollFloor } from '../harness/floor';
import { type Activity, lengthOf } from '../harness/graph';
import { mostMemory } from '../harness/memory';
import { type Part, type Peak, progress, type Result, secondsText } from '../harness/part';
import { criticalPath, type Link } from '../harness/profile';
import { floorRow, medians } from '../harness/ratio';
import type { Shape } from '../harness/shape';
import { meter } from '../harness/usage';

/** A create is busy at its start and then mostly waits, so the seeds overlap, but start in turn. */
const STAGGER_MS = 12_000;

interface Timed {
  slipwaySeconds: number;
  floorSeconds: number;
  criticalPath: Link[];
}

type Measure = 'lateRegistrationCreate' | 'reconfigure' | 'restore' | 'roll';
type Days = Record<Measure, Timed> & { seed: number; memory: Peak };

/** From the request until the operation has succeeded. */
async function timed(
  cloud: BenchCloud,
  floor: (shape: Shape, duration: Durations) => Activity[],
  start: () => Promise<{ cluster: string; id: string }>,
): Promise<Timed> {
  const began = Date.now();
  const operation = await succeeded(cloud, await start());
  const slipwaySeconds = modelSeconds(cloud, began, Date.parse(operation.endedAt));
  const floorSeconds = lengthOf(floor(SHAPE, seededDurations('aws', cloud.seed)));
  progress(
    `Seed ${cloud.seed}: ${operation.kind} in ${secondsText(slipwaySeconds)}; floor ${secondsText(floorSeconds)}`,
  );
  return { slipwaySeconds, floorSeconds, criticalPath: criticalPath(operation) };
}

async function live(cloud: BenchCloud): Promise<Days> {
  const { api, seed } = cloud;
  const params = { name: NAME };
  const used = meter(cloud);
  const { operation, ...create } = await timedCreate(cloud);
  const lateRegistrationCreate = { ...create, criticalPath: criticalPath(operation) };

  const flagged = clusterSpec(NAME, WORKERS, { 'event-ttl': '2h' });
  const reconfigure = await timed(cloud, reconfigureFloor, () => api.apply(NAME, flagged));
  const [backup] = await api.backups(NAME);
  if (!backup) throw new Error('The cluster has no backup to restore.');
  const body = { backup: backup.id };
  const restore = await timed(cloud, restoreFloor, () => api.call('restoreCluster', { params, body }));
  const roll = await timed(cloud, rollFloor, () => api.call('rollCluster', { params, body: {} }));
  return { seed, lateRegistrationCreate, reconfigure, restore, roll, memory: mostMemory('on day two', used()) };
}

function resultOf(seeds: Days[], timeScale: number): Result {
  const runs = (measure: Measure): Timed[] => seeds.map((days) => days[measure]);
  const figure = (measure: Measure): object => ({
    [measure]: { ...medians(runs(measure), 'slipwaySeconds', 'floorSeconds'), timeScale },
  });
  const measures: Measure[] = ['lateRegistrationCreate', 'roll', 'reconfigure', 'restore'];
  return {
    figures: Object.assign({}, ...measures.map(figure), { dayTwoSeeds: seeds }),
    rows: [
      floorRow('Create, if targets register only once the balancer is active', runs('lateRegistrationCreate')),
      floorRow('Roll of every machine', runs('roll'), 1.15),
      floorRow('A changed flag of the API server', runs('reconfigure'), 1.15),
      floorRow("Restore, with the members' machines alive", runs('restore'), 1.35),
    ],
    peaks: seeds.map(({ memory }) => memory),
  };
}

export const dayTwo: Part = async ({ seeds, timeScale }) => {
  const clouds = await Promise.all(seeds.map((seed) => benchCloud({ seed, timeScale, lateRegistration: true })));
  return async () => {
    const lives = clouds.map(async (cloud, turn) => live(await delay(turn * STAGGER_MS, cloud)));
    return resultOf(await Promise.all(lives), timeScale);
  };
};
