/** What a deployed stack tells its functions, as JSON in one environment variable. */
export interface StackSettings {
  /** The stack's name. Its clusters' resources carry it in the tag `slipway:stack`. */
  name: string;
  partition: string;
  accountId: string;
  region: string;
  table: string;
  bucket: string;
  /** The KMS key that encrypts CA keys and backups. */
  keyArn: string;
  /** The SSM document that starts agent commands. */
  commandDocument: string;
  stateMachines: Record<Workflow | 'sweep' | 'retire' | 'rollout', string>;
  /** The IAM path, with both slashes, of every role and instance profile that a cluster gets. */
  rolePath: string;
  /** The permissions boundary of those roles, unless a spec names another that the stack allows. */
  boundaryArn: string;
  /** The role under which a delete removes what Kubernetes made. */
  cleanupRoleArn: string;
  /** A cluster's service-account issuer is this URL, a slash and the cluster's id. */
  issuerBaseUrl: string;
  /** The hash of the agent that was deployed with the functions. */
  agentSha256?: string;
  /** The time between sweeps. */
  sweepMinutes?: number;
  /** Minor or exact. */
  defaultKubernetesVersion: string;
  /** If given, the only exact versions that this stack runs. */
  kubernetesVersions?: string[];
  /** ARN patterns (with `*`) of what a spec may attach, pass or name. Anything else is refused. */
  allowed: {
    policies: string[];
    roles: string[];
    boundaries: string[];
    buckets: string[];
    /** Hosted zones' ids, not their ARNs. If absent, every zone is allowed. */
    zones?: string[];
    /** If these are absent, none is allowed. */
    secrets?: string[];
    statementBoundaries?: string[];
  };
}

export type Workflow = 'apply' | 'delete' | 'restore' | 'stop';

export const STACK_SETTINGS_VARIABLE = 'SLIPWAY_STACK_SETTINGS';

export function stackSettings(): StackSettings {
  const text = process.env[STACK_SETTINGS_VARIABLE];
  if (!text) throw new Error(`${STACK_SETTINGS_VARIABLE} is not set: this code runs only in a deployed stack.`);
  return settingsFrom(text);
}

/** An environment has 4 KB, which the allowed lists need. So two ARNs are left out, and worked out from Apply's. */
export function settingsText({ stateMachines, ...rest }: StackSettings): string {
  return JSON.stringify({ ...rest, stateMachines: { ...stateMachines, stop: undefined, rollout: undefined } });
}

export function settingsFrom(text: string): StackSettings {
  const settings = JSON.parse(text) as StackSettings;
  const arnOf = (name: string): string => settings.stateMachines.apply.replace(/apply$/, name);
  return { ...settings, stateMachines: { ...settings.stateMachines, stop: arnOf('stop'), rollout: arnOf('rollout') } };
}

/** Whether one of the stack's allowed lists has this ARN. As IAM matches: `*` is any text and `?` any one character. */
export function isAllowed(patterns: string[], arn: string): boolean {
  return patterns.some((pattern) => {
    const literal = pattern.replace(/[.+^${}()|[\]\\]/g, '\\$&');
    return new RegExp(`^${literal.replace(/\*+/g, '.*').replaceAll('?', '.')}$`).test(arn);
  });
}
