// What `slipway deploy` and the CDK app agree on. Plain data, so that the CLI can read it without loading the CDK.
import { Failure } from '../failure';

export const DEFAULT_STACK_NAME = 'Slipway';

/** Each is a CDK context key too: `cdk deploy -c sweepMinutes=10 -c allowedRoles=ARN,ARN`. */
export interface DeploySettings {
  /** The ARN or name of the permissions boundary for the stack's own roles. */
  permissionsBoundary?: string;
  allowedPolicies?: string[];
  allowedRoles?: string[];
  allowedBoundaries?: string[];
  allowedBuckets?: string[];
  /** Hosted zones' ids or ARNs. If unset, every zone is allowed. */
  allowedZones?: string[];
  allowedSecrets?: string[];
  allowedStatementBoundaries?: string[];
  sweepMinutes?: number;
  defaultKubernetesVersion?: string;
  kubernetesVersions?: string[];
  /** The names of the table and the bucket, and the ARN of the key, that an earlier stack left behind. */
  existingTable?: string;
  existingBucket?: string;
  existingKey?: string;
}

const text = (value: unknown): string | undefined => String(value) || undefined;
const list = (value: unknown): string[] => String(value).split(',').filter(Boolean);

const READERS: { [Key in keyof Required<DeploySettings>]: (value: unknown) => DeploySettings[Key] } = {
  permissionsBoundary: text,
  allowedPolicies: list,
  allowedRoles: list,
  allowedBoundaries: list,
  allowedBuckets: list,
  allowedZones: (value) => (text(value) ? list(value) : undefined),
  allowedSecrets: list,
  allowedStatementBoundaries: list,
  sweepMinutes: Number,
  defaultKubernetesVersion: text,
  kubernetesVersions: list,
  existingTable: text,
  existingBucket: text,
  existingKey: text,
};

/** Picks the settings that have a value. A list may be text with commas, and empty text unsets a setting. */
export function readSettings(get: (key: keyof DeploySettings) => unknown): DeploySettings {
  const keys = Object.keys(READERS) as (keyof DeploySettings)[];
  return Object.fromEntries(keys.flatMap((key) => (get(key) === undefined ? [] : [[key, READERS[key](get(key))]])));
}

/** Outputs are found by these descriptions, because their keys depend on where an app puts the construct. */
export const OUTPUTS = {
  apiUrl: 'Slipway API URL',
  table: 'Slipway table',
  bucket: 'Slipway bucket',
  keyArn: 'Slipway key',
  viewerPolicyArn: 'Slipway viewer policy',
  operatorPolicyArn: 'Slipway operator policy',
  alarmTopicArn: 'Slipway alarm topic',
  settings: 'Slipway deploy settings',
} as const;

export type OutputName = keyof typeof OUTPUTS;

/** Short enough for the names that are derived from it. */
export function checkStackName(name: string): string {
  if (/^[A-Za-z][A-Za-z0-9-]{0,39}$/.test(name)) return name;
  const hint = 'Use up to 40 letters, digits and hyphens, starting with a letter.';
  throw new Failure('InvalidSetting', `${JSON.stringify(name)} cannot name a Slipway stack.`, hint);
}
