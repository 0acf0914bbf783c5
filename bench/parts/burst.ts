// Many creates at once, in an account as small as a new one.
import { messageOf } from '../../lib/failure';
import { type BenchCloud, benchCloud, type Ended, succeeded } from '../harness/cloud';
import { clusterSpec, NAME } from '../harness/cluster';
import { mostMemory } from '../harness/memory';
import { countingScale, type Part, progress } from '../harness/part';
import { historyOf, meter } from '../harness/usage';

const LAMBDA_CONCURRENCY = 10;

async function create(cloud: BenchCloud, name: string): Promise<Ended | string> {
  try {
    return await succeeded(cloud, await cloud.api.create(name, clusterSpec(name)));
  } catch (error) {
    progress(`${name}: ${messageOf(error)}`);
    return `${name}: ${messageOf(error)}`;
  }
}

export const burst: Part = async (options) => {
  const {
    seeds: [seed],
    small,
  } = options;
  const timeScale = countingScale(options);
  const creates = small ? 3 : 25;
  const cloud = await benchCloud({ seed, timeScale, lambdaConcurrency: LAMBDA_CONCURRENCY, sweeps: true });
  return async () => {
    const used = meter(cloud);
    const outcomes = await Promise.all(Array.from({ length: creates }, (_, at) => create(cloud, `${NAME}-${at + 1}`)));
    const operations = outcomes.filter((outcome) => typeof outcome !== 'string');
    const failures = outcomes.filter((outcome) => typeof outcome === 'string');
    const usage = used();
    const throttledCalls = usage.calls.filter(({ error = '' }) =>
      /^(RequestLimitExceeded|Throttling|PriorRequestNotComplete)$/.test(error),
    ).length;
    const executions = operations.flatMap((operation) => operation.executions);
    const { retries } = await historyOf(cloud, executions);
    return {
      figures: { burst: { creates, succeeded: operations.length, failures, throttledCalls, retries } },
      rows: [
        {
          measure: `${creates} creates at once, with rate limits and a Lambda concurrency of ${LAMBDA_CONCURRENCY}`,
          result: `${operations.length} succeeded (${retries} steps retried, ${throttledCalls} of ${usage.calls.length} calls throttled)`,
          target: 'all succeed',
          met: operations.length === creates,
        },
      ],
      peaks: [mostMemory(`in ${creates} creates at once`, usage)],
    };
  };
};
