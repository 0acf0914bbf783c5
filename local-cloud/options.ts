import type { DeploySettings } from '../lib/deploy/settings';
import { Failure } from '../lib/failure';
import type { Latency } from './endpoint/durations';

const MACHINE_MODES = ['process', 'modelled', 'vm'] as const;
export type MachineMode = (typeof MACHINE_MODES)[number];

export interface LocalOptions {
  /** Default: us-east-1. */
  region?: string;
  /** Default: `process` where it can run, and otherwise `modelled`. */
  machines?: MachineMode;
  /** Default: `none`. */
  latency?: Latency;
  /** Model seconds in a second. Default: 1. */
  timeScale?: number;
  /** Chooses the modelled durations. Default: 1. */
  seed?: number;
  /** Targets begin to register only once their load balancer is active. Whether AWS is like that is not known. */
  lateRegistration?: boolean;
  /** What a `--quotas` file holds. */
  quotas?: unknown;
  /** How many functions may run at once before Lambda answers TooManyRequestsException. Default: no limit. */
  lambdaConcurrency?: number;
  /** What functions reach in place of other sites, as `URL/HOST/PATH`. Default: stand-ins, or the guests' mirror. */
  makersUrl?: string;
  /** For the deployed stack. */
  settings?: DeploySettings;
}

function expect(valid: boolean, name: string, value: unknown, wanted: string): void {
  if (value === undefined || valid) return;
  throw new Failure('InvalidOption', `${name} cannot be ${String(value)}.`, `Give ${wanted}.`);
}

/** Drops what is not an option, and refuses a bad value before anything starts. */
export function checkedOptions(options: LocalOptions): LocalOptions {
  const { region, machines, latency, timeScale, seed, lateRegistration, quotas, lambdaConcurrency, settings } = options;
  expect(/^[a-z]{2}-[a-z]+-\d$/.test(region ?? ''), '--region', region, 'a commercial region, such as us-east-1');
  expect(MACHINE_MODES.includes(machines as MachineMode), '--machines', machines, 'process, modelled or vm');
  expect(latency === 'none' || latency === 'aws', '--latency', latency, 'none or aws');
  expect(Number.isFinite(timeScale) && Number(timeScale) > 0, '--time-scale', timeScale, 'a number above 0');
  expect(Number.isInteger(seed), '--seed', seed, 'a whole number');
  const isCount = Number.isInteger(lambdaConcurrency) && Number(lambdaConcurrency) > 0;
  expect(isCount, '--lambda-concurrency', lambdaConcurrency, 'a whole number above 0');
  const { makersUrl } = options;
  return {
    region,
    machines,
    latency,
    timeScale,
    seed,
    lateRegistration,
    quotas,
    lambdaConcurrency,
    makersUrl,
    settings,
  };
}
