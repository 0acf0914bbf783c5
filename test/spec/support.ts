import { parseCluster, SpecError } from '../../lib/spec/read/parse';

export const SEED = { seed: 20_260_101, numRuns: 150 };

export const textOf = (spec) => JSON.stringify({ metadata: { name: 'demo' }, spec });
export const specOf = (spec = {}) => parseCluster(textOf(spec)).cluster.spec;

export function problemsOf(input, options = {}) {
  try {
    parseCluster(input, options);
    return [];
  } catch (error) {
    if (error instanceof SpecError) return error.problems;
    throw error;
  }
}
