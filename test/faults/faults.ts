// The faults, the seed that chooses among them, and how much of the suite runs.
import { draw } from '../../local-cloud/endpoint/durations';

/** `npm run test:faults` runs everything, and `npm test` a sample. */
export const FULL = process.env.SLIPWAY_FAULTS === 'all';
export const SEED = process.env.SLIPWAY_FAULTS_SEED ?? '1';

/** Any call can meet these. */
export const FAULTS = ['throttling', '500', 'lost reply', 'death'] as const;
export type FaultName = (typeof FAULTS)[number] | 'empty';

export interface Call {
  service: string;
  action: string;
}

export const isRead = ({ action }: Call) => /^(BatchGet|Describe|Get|Head|List|Query)/.test(action);

/** A number in [0, 1) that depends only on the seed and its parts. */
export const seeded = (...parts: (string | number)[]) => draw(SEED, ...parts);

export const shuffled = <T>(items: readonly T[]) =>
  items.toSorted((a, b) => seeded(JSON.stringify(a)) - seeded(JSON.stringify(b)));

const THROTTLES = { ec2: 'RequestLimitExceeded', s3: 'SlowDown', dynamodb: 'ThrottlingException' };
const WHEN = { '500': 'before', 'lost reply': 'after', death: 'crash', empty: 'empty' };

/** As `local faults` takes it. */
export function faultOn({ service, action }: Call, name: FaultName) {
  if (name === 'throttling') return { service, action, error: THROTTLES[service] ?? 'Throttling' };
  // Of the table's reads, only those of its index can lag.
  const onlyIndex = name === 'empty' && service === 'dynamodb' && { containing: '"IndexName"' };
  return { service, action, when: WHEN[name], ...onlyIndex };
}

/** The fault that a line of the call log met, if any. */
export function faultOf({ fault, status, error }): FaultName | undefined {
  if (fault === 'before') return status === 500 && error !== 'SlowDown' ? '500' : 'throttling';
  return { after: 'lost reply', crash: 'death', empty: 'empty' }[fault];
}
