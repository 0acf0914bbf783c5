// The sweep and `list` at two sizes of fleet.
import { executionArn } from '../../lib/aws/sfn';
import { type BenchCloud, benchCloud, until } from '../harness/cloud';
import { mostMemory } from '../harness/memory';
import { median, type Part, progress, type Row, round, times } from '../harness/part';
import { type Fleet, populateFleet } from '../harness/populate-fleet';
import { callsByAction, dollars, historyOf, meter } from '../harness/usage';

const GROWTH = 10;
const LIST_RUNS = 3;
/** At the stack's default of one in five minutes, in a month of 730 hours. */
const SWEEPS_A_MONTH = 730 * 12;
const MOST_CENTS = 10;
const LIMITS = { events: 25_000, payloadBytes: 262_144 };

const SCHEDULE_RUNS = 3;
const MOST_FOR_SCHEDULES = 1.1;
/** No trigger falls in a run, except on New Year's Day, and so it measures what every sweep pays. */
const BY_THE_CLOCK = {
  schedule: { stop: '0 20 1 1 *', start: '0 7 1 1 *', timeZone: 'Europe/Paris' },
  maintenance: { start: '0 12 1 1 *', length: '4h', timeZone: 'Europe/Paris', autoUpdate: 'patch' },
} as const;

interface Work {
  seconds: number;
  awsCalls: number;
}

interface Sweep extends Work {
  transitions: number;
  events: number;
  payloadBytes: number;
  centsPerClusterMonth: number;
  byAction: Record<string, number>;
}

interface Measured {
  clusters: number;
  sweep: Sweep;
  list: Work;
}

async function sweep(cloud: BenchCloud, size: number): Promise<Sweep> {
  const used = meter(cloud);
  const arn = executionArn(cloud.stack.stateMachines.sweep, (await cloud.api.call('startSweep')).id);
  const {
    status,
    startDate,
    stopDate,
    output = '{}',
  } = await until('the sweep to end', 1_000, async () => {
    const execution = await cloud.sfn.describeExecution({ executionArn: arn });
    return execution.status !== 'RUNNING' && execution;
  });
  const { clusters, problems } = JSON.parse(output);
  if (clusters !== size || problems.length > 0) throw new Error(`A sweep of ${size} ended as ${status}: ${output}`);
  const usage = used();
  const history = await historyOf(cloud, [{ arn }]);
  return {
    seconds: round((Number(stopDate) - Number(startDate)) / 1000),
    awsCalls: usage.calls.length,
    ...history,
    centsPerClusterMonth: round((100 * dollars(history, usage) * SWEEPS_A_MONTH) / size, 2),
    byAction: callsByAction(usage),
  };
}

/** Through the client that the CLI uses, without the CLI's start, which would hide the growth. */
async function listOnce(cloud: BenchCloud, size: number): Promise<Work> {
  const used = meter(cloud);
  const began = performance.now();
  const { length } = await cloud.api.list();
  const seconds = round((performance.now() - began) / 1000, 2);
  if (length !== size) throw new Error(`\`list\` gave ${length} of ${size} clusters.`);
  return { seconds, awsCalls: used().calls.length };
}

async function list(cloud: BenchCloud, size: number): Promise<Work> {
  const runs: Work[] = [];
  for (let run = 0; run < LIST_RUNS; run++) runs.push(await listOnce(cloud, size));
  return {
    seconds: median(runs.map(({ seconds }) => seconds)),
    awsCalls: median(runs.map(({ awsCalls }) => awsCalls)),
  };
}

function growth(name: string, work: 'sweep' | 'list', few: Measured, many: Measured): Row {
  const calls = many[work].awsCalls / few[work].awsCalls;
  const time = many[work].seconds / few[work].seconds;
  return {
    measure: `${name} of ${many.clusters} clusters against ${few.clusters}`,
    result: `${times(calls)} the AWS calls, ${times(time)} the time`,
    target: `at most ${times(GROWTH)}`,
    met: calls <= GROWTH && time <= GROWTH,
  };
}

function rowsOf(small: Measured, large: Measured): Row[] {
  const { events, payloadBytes } = large.sweep;
  const cents = [small, large].map((each) => each.sweep.centsPerClusterMonth);
  return [
    growth('Sweep', 'sweep', small, large),
    {
      measure: `Sweep: history and largest payload at ${large.clusters} clusters`,
      result: `${events} events, ${payloadBytes} bytes`,
      target: `under ${LIMITS.events} and ${LIMITS.payloadBytes}`,
      met: events < LIMITS.events && payloadBytes < LIMITS.payloadBytes,
    },
    {
      measure: 'Sweep: cents a cluster a month',
      result: `${cents[0]} at ${small.clusters} clusters, ${cents[1]} at ${large.clusters}`,
      target: `at most ${MOST_CENTS}`,
      met: Math.max(...cents) <= MOST_CENTS,
    },
    growth('List', 'list', small, large),
  ];
}

/** The two take turns, so that both meet the same load. */
async function schedulesRow(cloud: BenchCloud, copies: Fleet, size: number): Promise<Row> {
  const [plain, scheduled]: [Sweep[], Sweep[]] = [[], []];
  for (let run = 0; run < 2 * SCHEDULE_RUNS; run++) {
    await copies.growTo(size, run % 2 ? BY_THE_CLOCK : {});
    (run % 2 ? scheduled : plain).push(await sweep(cloud, size));
  }
  const ratio = (of: 'awsCalls' | 'centsPerClusterMonth'): number =>
    median(scheduled.map((each) => each[of])) / median(plain.map((each) => each[of]));
  return {
    measure: `Sweep of ${size} clusters with schedules and windows, against without`,
    result: `${times(ratio('centsPerClusterMonth'))} the cost, ${times(ratio('awsCalls'))} the AWS calls`,
    target: `at most ${times(MOST_FOR_SCHEDULES)}`,
    met: ratio('centsPerClusterMonth') <= MOST_FOR_SCHEDULES,
  };
}

// Nothing in a sweep waits for AWS, so it runs without modelled latencies, and its seconds are real ones.
export const fleet: Part = async (options) => {
  const size = options.small ? 10 : 100;
  const cloud = await benchCloud({ latency: 'none', timeScale: 10 });
  const copies = await populateFleet(cloud);
  const at = async (clusters: number): Promise<Measured> => {
    progress(`Populating and sweeping ${clusters} clusters`);
    await copies.growTo(clusters);
    return { clusters, list: await list(cloud, clusters), sweep: await sweep(cloud, clusters) };
  };
  return async () => {
    const used = meter(cloud);
    // Not counted: a cold start would lengthen the small sweep, and so make the growth look less.
    await at(size);
    const small = await at(size);
    const schedules = await schedulesRow(cloud, copies, size);
    const large = await at(size * GROWTH);
    return {
      figures: { fleet: [small, large] },
      rows: [...rowsOf(small, large), schedules],
      peaks: [mostMemory(`with ${large.clusters} clusters`, used())],
    };
  };
};
