// Slipway and OpenTofu make the same infrastructure, each in a local cloud of its own, with one seed and in real time.
import { execFile } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { promisify } from 'node:util';
import { built } from '../../lib/package-root';
import { readCallLog } from '../../local-cloud/endpoint/call-log';
import { seededDurations } from '../../local-cloud/endpoint/durations';
import { tofuIn } from '../../test/support/tofu';
import { type BenchCloud, benchCloud, modelSeconds } from '../harness/cloud';
import { clusterSpec, SHAPE } from '../harness/cluster';
import { timedCreate } from '../harness/create';
import { lengthOf, longestPath, schedule } from '../harness/graph';
import { createLimit, infrastructureLimit } from '../harness/limit';
import { infrastructureStands } from '../harness/observe';
import { type Part, progress, type Row, round, secondsText, times } from '../harness/part';
import { criticalPath } from '../harness/profile';
import { historyOf } from '../harness/usage';

const LEAST_RATIO = 1.1;
/** More than the export has resources, so that only its graph holds OpenTofu back. The default is 10. */
const PARALLELISM = 200;
/** OpenTofu has the machine to itself while it asks for the network. */
const HEAD_START_MS = 8_000;
const SLOW_CALLS = [
  'CreateVpc',
  'CreateSubnet',
  'CreateNatGateway',
  'CreateLoadBalancer',
  'CreateListener',
  'CreateAutoScalingGroup',
  'ChangeResourceRecordSets',
];

interface Pair {
  slipwaySeconds: number;
  openTofuSeconds: number;
}

function rowOf(measure: string, { slipwaySeconds, openTofuSeconds }: Pair): Row {
  const ratio = openTofuSeconds / slipwaySeconds;
  return {
    measure,
    result: `${secondsText(slipwaySeconds)}, OpenTofu ${secondsText(openTofuSeconds)}: ${times(ratio)} as fast`,
    target: `at least ${times(LEAST_RATIO)}`,
    met: ratio >= LEAST_RATIO,
  };
}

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

interface Made<T> {
  seconds: number;
  secondsWithoutRecord: number;
  /** When the tool first asked for each slow thing, in seconds from its first call. */
  askedAt: Record<string, number>;
  made: T;
}

async function timed<T>(name: string, cloud: BenchCloud, make: () => Promise<T>): Promise<Made<T>> {
  const earlier = readCallLog(cloud.callLog).length;
  const began = Date.now();
  const [made, stood] = await Promise.all([make(), infrastructureStands(cloud)]);
  const seconds = round(modelSeconds(cloud, began, stood.whole));
  progress(`${name}: the infrastructure stood after ${secondsText(seconds)}`);
  const calls = readCallLog(cloud.callLog).slice(earlier);
  const asked = SLOW_CALLS.flatMap((action) => calls.find((call) => call.action === action) ?? []);
  return {
    seconds,
    secondsWithoutRecord: round(modelSeconds(cloud, began, stood.butForRecord)),
    askedAt: Object.fromEntries(asked.map(({ action, at }) => [action, round(at - (calls[0]?.at ?? 0))])),
    made,
  };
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
    const pair = (field: 'seconds' | 'secondsWithoutRecord'): Pair => ({
      slipwaySeconds: slipway[field],
      openTofuSeconds: openTofu[field],
    });
    const [whole, withoutRecord] = [pair('seconds'), pair('secondsWithoutRecord')];
    const askedAt = { slipway: slipway.askedAt, openTofu: openTofu.askedAt };
    return {
      figures: {
        infrastructure: { ...whole, limitSeconds, seed, withoutRecord, askedAt },
        realTimeCreate: { ...create, seed, transitions, criticalPath: criticalPath(operation) },
      },
      rows: [
        rowOf('Infrastructure, on one seed', withoutRecord),
        rowOf('The same with a DNS record, which is off by default', whole),
      ],
      timeline: { seed, operation, limit: longestPath(schedule(createLimit(SHAPE, duration))) },
    };
  };
};
