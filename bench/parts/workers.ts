// Whether a create's AWS calls grow with its workers.
import { type BenchCloud, benchCloud, succeeded } from '../harness/cloud';
import { clusterSpec, NAME } from '../harness/cluster';
import { mostMemory } from '../harness/memory';
import { useOtherFunctions } from '../harness/other-functions';
import { countingScale, type Part, times } from '../harness/part';
import { historyOf, meter, type Usage } from '../harness/usage';

const MOST_RATIO = 1.5;

async function create(cloud: BenchCloud, workers: number): Promise<{ usage: Usage; transitions: number }> {
  const used = meter(cloud);
  const { executions } = await succeeded(cloud, await cloud.api.create(NAME, clusterSpec(NAME, workers)));
  return { usage: used(), transitions: (await historyOf(cloud, executions)).transitions };
}

export const workers: Part = async (options) => {
  const {
    seeds: [seed],
    small,
  } = options;
  const timeScale = countingScale(options);
  const [fewer, more] = small ? [2, 20] : [20, 200];
  const [first, second] = await Promise.all([benchCloud({ seed, timeScale }), benchCloud({ seed, timeScale })]);
  return async () => {
    const [few, many] = await Promise.all([create(first, fewer), create(second, more)]);
    const [fewCalls, manyCalls] = [few.usage.calls.length, many.usage.calls.length];
    return {
      figures: {
        workers: [
          { workers: fewer, awsCalls: fewCalls, transitions: few.transitions },
          { workers: more, awsCalls: manyCalls, transitions: many.transitions },
        ],
      },
      rows: [
        {
          measure: `AWS calls of a create, ${more} workers against ${fewer}`,
          // A slower run polls less, so the transitions show whether the calls are few for that reason.
          result: `${manyCalls} against ${fewCalls}: ${times(manyCalls / fewCalls)} (${many.transitions} and ${few.transitions} transitions)`,
          target: `at most ${times(MOST_RATIO)}`,
          met: manyCalls <= MOST_RATIO * fewCalls,
        },
      ],
      peaks: [
        mostMemory(`with ${more} workers`, many.usage),
        mostMemory('in a login, a drill and a drain', await useOtherFunctions(second)),
      ],
    };
  };
};
