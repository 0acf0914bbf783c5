// Slipway and OpenTofu make the same infrastructure, each in a local cloud of its own, with one seed and in real time.
import { execFile } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { promisify } from 'node:util';
import { built } from '../../lib/package-root';
import { seededDurations } from '../../local-cloud/endpoint/durations';
import { tofuIn } from '../../test/support/tofu';
import { type BenchCloud, benchCloud, modelSeconds } from '../harness/cloud';
import { clusterSpec, SHAPE } from '../harness/cluster';
import { timedCreate } from '../harness/create';
import { lengthOf, longestPath, schedule } from '../harness/graph';
import { createLimit, infrastructureLimit } from '../harness/limit';
import { infrastructureStands } from '../harness/observe';
import { type Part, progress, round, secondsText, times } from '../harness/part';
import { criticalPath } from '../harness/profile';
import { historyOf } from '../harness/usage';

const LEAST_RATIO = 1.1;
/** More than the export has resources, so that only its graph holds OpenTofu back. The default is 10. */
const PARALLELISM = 200;
/** OpenTofu has the machine to itself while it asks for the network. */
const HEAD_START_MS = 8_000;

/** Gives the apply. Exporting, `init` and `plan` come before it, and are not timed. */
async function planOpenTofu(cloud: BenchCloud): Promise<() => Promise<unknown>> {
  const [file, folder] = [join(cloud.home, 'cluster.json'), join(cloud.home, 'terraform')];
  writeFileSync(file, JSON.stringify(clusterSpec()));
  const args = [built('bin/slipway.js'), 'export', 'terraform', '-f', file, '--out', folder];
  await promisify(execFile)(process.execPath, args, {
    env: { ...process.env, SLIPWAY_HOME: cloud.home, SLIPWAY_TARGET: 'local' },
  });
  const tofu = await tofuIn(folder, cloud);
  await tofu.init();
  await tofu.run('plan', '-out=planned');
  return () => tofu.apply(`-parallelism=${PARALLELISM}`, 'planned');
}

async function timed<T>(
  name: string,
  cloud: BenchCloud,
  make: () => Promise<T>,
): Promise<{ seconds: number; made: T }> {
  const began = Date.now();
  const [made, stood] = await Promise.all([make(), infrastructureStands(cloud)]);
  const seconds = round(modelSeconds(cloud, began, stood));
  progress(`${name}: the infrastructure stood after ${secondsText(seconds)}`);
  return { seconds, made };
}

export const infrastructure: Part = async ({ seeds: [seed = 1] }) => {
  const [ours, theirs] = await Promise.all([benchCloud({ seed }), benchCloud({ seed })]);
  const apply = await planOpenTofu(theirs);
  return async () => {
    const [openTofu, slipway] = await Promise.all([
      timed('OpenTofu', theirs, apply),
      delay(HEAD_START_MS).then(() => timed('Slipway', ours, () => timedCreate(ours))),
    ]);
    const { operation, ...create } = slipway.made;
    const { transitions } = await historyOf(ours, operation.executions);
    const duration = seededDurations('aws', seed);
    const limitSeconds = round(lengthOf(infrastructureLimit(SHAPE, duration)));
    const ratio = openTofu.seconds / slipway.seconds;
    const share = (seconds: number): string =>
      `${secondsText(seconds)}, ${times(seconds / create.limitSeconds)} the limit`;
    return {
      figures: {
        infrastructure: { slipwaySeconds: slipway.seconds, openTofuSeconds: openTofu.seconds, limitSeconds, seed },
        realTimeCreate: { ...create, seed, transitions, criticalPath: criticalPath(operation) },
      },
      rows: [
        {
          measure: 'Infrastructure, in real time',
          result: `${secondsText(slipway.seconds)}, OpenTofu ${secondsText(openTofu.seconds)}: ${times(ratio)} as fast (limit ${secondsText(limitSeconds)})`,
          target: `at least ${times(LEAST_RATIO)}`,
          met: ratio >= LEAST_RATIO,
        },
        {
          measure: 'The whole of that create, in real time',
          result: `${share(create.slipwaySeconds)}; succeeded at ${share(create.reportedSeconds)}; ${transitions} transitions`,
        },
      ],
      timeline: { seed, operation, limit: longestPath(schedule(createLimit(SHAPE, duration))) },
    };
  };
};
