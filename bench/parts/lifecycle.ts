// For each seed: a stack's first create, then a second beside it, what that costs, and its delete.
import { setTimeout as delay } from 'node:timers/promises';
import { seededDurations } from '../../local-cloud/endpoint/durations';
import { type BenchCloud, benchCloud, modelSeconds, succeeded } from '../harness/cloud';
import { NAME, SHAPE } from '../harness/cluster';
import { timedCreate } from '../harness/create';
import { lengthOf } from '../harness/graph';
import { deleteLimit } from '../harness/limit';
import { mostMemory } from '../harness/memory';
import { median, type Part, progress, type Result, round, secondsText } from '../harness/part';
import { criticalPath, type Link } from '../harness/profile';
import { floorRow, medians, ratioRow } from '../harness/ratio';
import { callsByAction, dollars, type History, historyOf, meter, type Usage } from '../harness/usage';

/** A create is busy at its start and then mostly waits, so the seeds overlap, but start in turn, after the real-time pair. */
const STAGGER_MS = 15_000;
const MAX_TRANSITIONS = 600;

interface Timed {
  slipwaySeconds: number;
  limitSeconds: number;
}

type Create = Timed & { floorSeconds: number; reportedSeconds: number; transitions: number; criticalPath: Link[] };

interface Life {
  seed: number;
  /** It finds nothing staged. */
  firstCreate: Create;
  create: Create;
  delete: Timed & { transitions: number; criticalPath: Link[] };
  cost: { transitions: number; awsCalls: number; usd: number; byAction: Record<string, number> };
  usage: Usage;
}

async function created(cloud: BenchCloud, name: string): Promise<{ create: Create; history: History }> {
  const { operation, ...timed } = await timedCreate(cloud, name);
  progress(
    `Seed ${cloud.seed}: ${name} created in ${secondsText(timed.slipwaySeconds)}; floor ${secondsText(timed.floorSeconds)}`,
  );
  const history = await historyOf(cloud, operation.executions);
  return { create: { ...timed, transitions: history.transitions, criticalPath: criticalPath(operation) }, history };
}

async function live(cloud: BenchCloud): Promise<Life> {
  const { seed } = cloud;
  const used = meter(cloud);
  const first = await created(cloud, 'first');
  const usedBySecond = meter(cloud);
  const { create, history } = await created(cloud, NAME);
  const usage = usedBySecond();

  const began = Date.now();
  const deletion = await succeeded(cloud, await cloud.api.delete(NAME));
  const slipwaySeconds = modelSeconds(cloud, began, Date.parse(deletion.endedAt));
  const limitSeconds = lengthOf(deleteLimit(SHAPE, seededDurations('aws', seed)));
  progress(`Seed ${seed}: deleted in ${secondsText(slipwaySeconds)}; limit ${secondsText(limitSeconds)}`);
  const { transitions } = await historyOf(cloud, deletion.executions);
  return {
    seed,
    firstCreate: first.create,
    create,
    delete: { slipwaySeconds, limitSeconds, transitions, criticalPath: criticalPath(deletion) },
    cost: {
      transitions: history.transitions,
      awsCalls: usage.calls.length,
      usd: dollars(history, usage),
      byAction: callsByAction(usage),
    },
    usage: used(),
  };
}

function resultOf(lives: Life[], timeScale: number): Result {
  const creates = lives.map(({ create }) => create);
  const firsts = lives.map(({ firstCreate }) => firstCreate);
  const deletes = lives.map((life) => life.delete);
  const cost = {
    transitions: median(lives.map((life) => life.cost.transitions)),
    awsCalls: median(lives.map((life) => life.cost.awsCalls)),
    usd: round(median(lives.map((life) => life.cost.usd)), 4),
  };
  const most = Math.max(...[...firsts, ...creates].map(({ transitions }) => transitions));
  return {
    figures: {
      create: { ...medians(creates, 'slipwaySeconds', 'floorSeconds', 'limitSeconds', 'reportedSeconds'), timeScale },
      firstCreate: {
        ...medians(firsts, 'slipwaySeconds', 'floorSeconds', 'limitSeconds', 'reportedSeconds'),
        timeScale,
      },
      delete: { ...medians(deletes, 'slipwaySeconds', 'limitSeconds'), timeScale },
      cost,
      seeds: lives.map(({ usage, ...life }) => life),
    },
    rows: [
      floorRow('Create, until nodes have joined and targets are healthy', creates, 1.15),
      ratioRow(
        'Create, until the operation has succeeded',
        'floor',
        creates.map((run) => ({ seconds: run.reportedSeconds, bound: run.floorSeconds })),
      ),
      floorRow("A stack's first create, which finds nothing staged", firsts),
      ratioRow(
        'Delete',
        'limit',
        deletes.map((run) => ({ seconds: run.slipwaySeconds, bound: run.limitSeconds })),
        1.15,
      ),
      {
        measure: 'Cost of one create',
        result: `${cost.transitions} transitions (at most ${most}, in any), ${cost.awsCalls} AWS calls, $${cost.usd}`,
        target: `at most ${MAX_TRANSITIONS} transitions`,
        met: most <= MAX_TRANSITIONS,
      },
    ],
    peaks: lives.map(({ usage }) => mostMemory('in a create and a delete', usage)),
  };
}

export const lifecycle: Part = async ({ seeds, timeScale }) => {
  const clouds = await Promise.all(seeds.map((seed) => benchCloud({ seed, timeScale })));
  return async () => {
    const lives = clouds.map(async (cloud, turn) => live(await delay((turn + 1.5) * STAGGER_MS, cloud)));
    return resultOf(await Promise.all(lives), timeScale);
  };
};
