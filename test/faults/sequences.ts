// Random sequences of steps on several clusters, as plain data that can be shrunk, printed and replayed.
import fc from 'fast-check';
import { FAULTS, type FaultName } from './faults';
import { SCENARIOS } from './operations';
import type { Finding } from './tally';

const CLUSTERS = ['a', 'b', 'c'] as const;
const MISHAPS = ['lose a worker', 'lose a member', 'sweep'] as const;
const SERVICES = ['autoscaling', 'ec2', 's3', 'dynamodb', 'ssm', 'elasticloadbalancing', 'iam'];

export interface Step {
  on: (typeof CLUSTERS)[number];
  /** A scenario's name, a mishap, or `earlier spec`. A cluster that does not exist is created first. */
  do: string;
  /** Strikes some of the service's calls after the first few. */
  fault?: { name: FaultName; service: string; skip: number };
  /** Happens while the workflow's nth write to the table is held. */
  meanwhile?: { event: (typeof MISHAPS)[number] | 'cancel'; write: number };
}

/** Even choices, which shrink towards the first. */
const oneOf = <T>(choices: readonly T[]) => fc.noBias(fc.constantFrom(...choices));
const upTo = (max: number) => fc.noBias(fc.nat(max));
const mostly = <T>(value: fc.Arbitrary<T>) => fc.option(value, { nil: undefined, freq: 4 });

/** Changes come twice as often as the rest, since a delete ends all that earlier steps have brought about. */
const changes = SCENARIOS.filter(({ kind }) => kind !== 'create' && kind !== 'delete').map(({ name }) => name);
const deeds = [...MISHAPS, 'earlier spec', 'earlier spec', ...changes, ...SCENARIOS.map(({ name }) => name)];

const step: fc.Arbitrary<Step> = fc.record({
  on: oneOf(['a', 'a', 'a', 'b', ...CLUSTERS]),
  do: oneOf(deeds),
  fault: mostly(fc.record({ name: oneOf([...FAULTS, 'empty']), service: oneOf(SERVICES), skip: upTo(9) })),
  meanwhile: mostly(fc.record({ event: oneOf(['cancel', 'cancel', 'cancel', ...MISHAPS]), write: upTo(50) })),
});

/** Each has all of its steps at first, and any of them can be shrunk away. */
function sequences(length: number): fc.Arbitrary<Step[]> {
  const droppable = fc.option(step, { nil: undefined, freq: Number.MAX_SAFE_INTEGER });
  return fc.noBias(fc.array(droppable, { minLength: length, maxLength: length })).map((steps) => steps.filter(Boolean));
}

interface Search {
  seed: number;
  runs: number;
  length: number;
  /** Each try of a shorter sequence costs a whole run, so shrinking ends after this long. */
  shrinkMs: number;
  play(steps: Step[], shrinking: boolean): Promise<Finding[]>;
}

/** Gives the shortest failing sequence that it came to, if any failed. */
export async function search({ seed, runs, length, shrinkMs, play }: Search) {
  let failure: { steps: Step[]; findings: Finding[] } | undefined;
  let deadline = Number.POSITIVE_INFINITY;
  const passed = new Set<string>();
  const holds = async (steps: Step[]) => {
    if (Date.now() > deadline || passed.has(JSON.stringify(steps))) return true;
    const findings = await play(steps, failure !== undefined);
    if (findings.length === 0) return Boolean(passed.add(JSON.stringify(steps)));
    if (!failure) deadline = Date.now() + shrinkMs;
    failure = { steps, findings };
    return false;
  };
  const { errorInstance } = await fc.check(fc.asyncProperty(sequences(length), holds), { seed, numRuns: runs });
  if (errorInstance && !failure) throw errorInstance;
  return failure && { ...failure, replay: replayOf(failure.steps) };
}

export const replayOf = (steps: Step[]) =>
  `SLIPWAY_FAULTS_REPLAY='${JSON.stringify(steps)}' npm run test:faults -- sequences -t replay`;
