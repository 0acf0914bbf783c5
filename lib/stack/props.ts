import { Duration, Token } from 'aws-cdk-lib';
import type { ITable } from 'aws-cdk-lib/aws-dynamodb';
import type { IManagedPolicy } from 'aws-cdk-lib/aws-iam';
import type { IKey } from 'aws-cdk-lib/aws-kms';
import { RetentionDays } from 'aws-cdk-lib/aws-logs';
import type { IBucket } from 'aws-cdk-lib/aws-s3';
import type { ITopic } from 'aws-cdk-lib/aws-sns';
import { checkStackName } from '../deploy/settings';
import { Failure } from '../failure';
import {
  compareVersions,
  DEFAULT_VERSION,
  isAcceptedVersion,
  isExactVersion,
  minorOf,
  NEWEST_VERSION,
  OLDEST_VERSION,
} from '../spec/versions';
import type { StackSettings } from '../stack-settings';

/** ARN patterns, in which `*` stands for any text. A spec that names anything else is refused. */
export interface Allowed {
  /** Managed policies that a spec may attach to machines and service accounts. @default none */
  readonly policies?: string[];
  /** Roles that a spec may use, through an instance profile of its own or for a service account. @default none */
  readonly roles?: string[];
  /** Permissions boundaries that a spec may name in place of the stack's. @default none */
  readonly boundaries?: string[];
  /** Other buckets that a spec may read manifests and backups from, or copy backups to. @default none */
  readonly buckets?: string[];
  /** Hosted zones that a spec may use, as ids or ARNs. An empty list allows none. @default every zone */
  readonly zones?: string[];
  /** Secrets with registries' credentials, which a spec may let its machines read. @default none */
  readonly secrets?: string[];
  /** Permissions boundaries within which a spec may write IAM statements for service accounts. @default none */
  readonly statementBoundaries?: string[];
}

/** What an earlier stack of the same name left behind. */
export interface ExistingState {
  /** @default a new one */
  readonly table?: ITable;
  /** @default a new one */
  readonly bucket?: IBucket;
  /** The key that encrypted the bucket's secrets. @default a new one; it must be given with `bucket` */
  readonly key?: IKey;
}

export interface SlipwayProps {
  /**
   * Tells this Slipway from others in the account and region: it starts the names of its functions, state machines and alarms,
   * and its clusters' resources are tagged with it. Up to 40 letters, digits and hyphens. Keep it while clusters exist.
   * @default the stack's name
   */
  readonly name?: string;
  /** How often every cluster is checked: whole minutes, from 1 minute to 6 hours. @default 5 minutes */
  readonly sweepInterval?: Duration;
  /** The boundary of Slipway's own roles. The roles of clusters have another. @default none */
  readonly permissionsBoundary?: IManagedPolicy;
  /** What specs may bring in from outside the stack. @default nothing but hosted zones */
  readonly allowed?: Allowed;
  /** Minor or exact, for specs that name none. @default the newest of `kubernetesVersions`, or else the release's */
  readonly defaultKubernetesVersion?: string;
  /** The only exact versions that clusters may run. @default every supported version */
  readonly kubernetesVersions?: string[];
  /** How long the functions' logs are kept. @default three months */
  readonly logRetention?: RetentionDays;
  /** Where alarms go. It must let CloudWatch publish. @default a new topic */
  readonly alarmTopic?: ITopic;
  /** @default a new table, bucket and key */
  readonly existing?: ExistingState;
}

export interface Choices
  extends Pick<StackSettings, 'name' | 'allowed' | 'defaultKubernetesVersion' | 'kubernetesVersions'> {
  sweepInterval: Duration;
  logRetention: RetentionDays;
}

const MAX_SWEEP_MINUTES = 360;
// Lambda takes 4 KB of environment, and the rest of the settings need under 2 KB.
export const MAX_LIST_BYTES = 2_000;

const SECRET = /^arn:[a-z-]+:secretsmanager:[a-z0-9*-]+:(\d{12}|\*):secret:[\w/+=.@!*?-]+$/;

function refuse(message: string, hint: string): never {
  throw new Failure('InvalidSetting', message, hint);
}

/** Fills in the defaults, and refuses what could not work. */
export function choicesOf(props: SlipwayProps, stackName: string): Choices {
  const name = props.name ?? stackName;
  if (Token.isUnresolved(name)) refuse("The stack's name is not known at synthesis.", 'Give Slipway a `name`.');
  if (props.existing?.bucket && !props.existing.key) {
    refuse("A new key cannot read an existing bucket's secrets and backups.", 'Give the existing key too.');
  }
  const lists = { allowed: allowedOf(props.allowed), ...versionsOf(props) };
  const bytes = Buffer.byteLength(JSON.stringify(lists));
  if (bytes > MAX_LIST_BYTES) {
    const message = `The allowed lists take ${bytes} bytes, and a function's environment has room for ${MAX_LIST_BYTES}.`;
    refuse(message, 'Cover several ARNs with one `*`, such as role/clusters/*.');
  }
  return {
    name: checkStackName(name),
    sweepInterval: sweepIntervalOf(props),
    logRetention: props.logRetention ?? RetentionDays.THREE_MONTHS,
    ...lists,
  };
}

function sweepIntervalOf({ sweepInterval = Duration.minutes(5) }: SlipwayProps): Duration {
  const minutes = sweepInterval.toMinutes({ integral: false });
  if (Number.isInteger(minutes) && minutes >= 1 && minutes <= MAX_SWEEP_MINUTES) return Duration.minutes(minutes);
  return refuse(
    `The sweep cannot run every ${minutes} minutes.`,
    `Give whole minutes, from 1 to ${MAX_SWEEP_MINUTES}.`,
  );
}

function allowedOf({
  policies = [],
  roles = [],
  boundaries = [],
  buckets = [],
  zones,
  secrets = [],
  statementBoundaries = [],
}: Allowed = {}): Choices['allowed'] {
  const check = (list: string, arns: string[], shape: RegExp, example: string): string[] => {
    const bad = arns.find((arn) => !Token.isUnresolved(arn) && !shape.test(arn));
    if (bad !== undefined)
      refuse(`${JSON.stringify(bad)} cannot be among the allowed ${list}.`, `Give an ARN, such as ${example}.`);
    return arns;
  };
  const iam = (type: string): RegExp => new RegExp(`^arn:[a-z-]+:iam::(aws|\\d{12}|\\*):${type}/[\\w+=,.@*/-]+$`);
  return {
    policies: check('policies', policies, iam('policy'), 'arn:aws:iam::aws:policy/AmazonS3ReadOnlyAccess'),
    roles: check('roles', roles, iam('role'), 'arn:aws:iam::123456789012:role/clusters/*'),
    boundaries: check('boundaries', boundaries, iam('policy'), 'arn:aws:iam::123456789012:policy/boundary'),
    buckets: check('buckets', buckets, /^arn:[a-z-]+:s3:::[a-z0-9.*-]+$/, 'arn:aws:s3:::backups'),
    ...(zones && { zones: zones.map(zoneIdOf) }),
    ...(secrets.length > 0 && {
      secrets: check('secrets', secrets, SECRET, 'arn:aws:secretsmanager:us-east-1:123456789012:secret:registries/*'),
    }),
    ...(statementBoundaries.length > 0 && {
      statementBoundaries: check(
        'boundaries for statements',
        statementBoundaries,
        iam('policy'),
        'arn:aws:iam::123456789012:policy/pods',
      ),
    }),
  };
}

function zoneIdOf(idOrArn: string): string {
  const id = idOrArn.replace(/^(arn:.+:route53:::|\/)hostedzone\//, '');
  if (Token.isUnresolved(id) || /^[A-Z0-9*]{1,32}$/.test(id)) return id;
  const hint = "Give a hosted zone's id or ARN, such as Z0123456789ABCDEFGHIJ.";
  return refuse(`${JSON.stringify(idOrArn)} cannot be among the allowed zones.`, hint);
}

function versionsOf(props: SlipwayProps): Pick<Choices, 'defaultKubernetesVersion' | 'kubernetesVersions'> {
  const pinned = [...(props.kubernetesVersions ?? [])].sort(compareVersions);
  const chosen = props.defaultKubernetesVersion ?? pinned.at(-1) ?? DEFAULT_VERSION;
  for (const version of [...pinned, chosen]) {
    if (!/^\d+\.\d+(\.\d+)?$/.test(version) || !isAcceptedVersion(version)) {
      refuse(`Kubernetes ${version} is not supported.`, `Use ${OLDEST_VERSION} to ${NEWEST_VERSION}.`);
    }
  }
  if (pinned.length === 0) return { defaultKubernetesVersion: chosen };
  const minor = pinned.find((version) => !isExactVersion(version));
  if (minor) refuse(`kubernetesVersions holds ${minor}, which is not exact.`, `Add the patch, as in ${minor}.1.`);
  if (!pinned.some((version) => version === chosen || minorOf(version) === chosen)) {
    refuse(`The default version, ${chosen}, is not among ${pinned.join(', ')}.`, 'Add it, or choose one of them.');
  }
  return { defaultKubernetesVersion: chosen, kubernetesVersions: pinned };
}
