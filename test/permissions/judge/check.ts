import { createValidatedPolicy, validateIdentityPolicy, validateResourcePolicy } from '@cloud-copilot/iam-policy';
import { runSimulation, runUnsafeSimulation } from '@cloud-copilot/iam-simulate';
import { bucketPolicyStatements } from '../../../lib/resources/identity/boundary';
import { type PolicyDocument, policyDocument } from '../../../lib/resources/identity/documents';
import type { StackSettings } from '../../../lib/stack-settings';
import type { Tags } from './evidence';

export type Context = Record<string, string | string[]>;

/** One question that AWS puts to IAM. A call may raise many. */
export interface Check {
  action: string;
  resource: string;
  context?: Context;
}

export interface Principal {
  /** For messages, and the same for all callers that have these policies. */
  name: string;
  accountId: string;
  policies: PolicyDocument[];
  boundary?: PolicyDocument;
  /** A session may do only what this allows too. */
  sessionPolicy?: PolicyDocument;
  /** The stack's bucket, whose own policy has a say too. */
  bucket?: { name: string; policy: PolicyDocument };
  context?: Context;
}

/** From the source, because moto's CloudFormation drops a bucket's policy. The stack's tests find it in the template. */
export function bucketOf(stack: StackSettings): Principal['bucket'] {
  return { name: stack.bucket, policy: policyDocument(bucketPolicyStatements(stack)) };
}

export function prefixed(prefix: string, tags: Tags): Context {
  return Object.fromEntries(Object.entries(tags).map(([key, value]) => [`${prefix}/${key}`, value]));
}

export const resourceTags = (tags: Tags): Context => prefixed('aws:ResourceTag', tags);

export function requestTags(tags: Tags): Context {
  const keys = Object.keys(tags);
  return keys.length > 0 ? { ...prefixed('aws:RequestTag', tags), 'aws:TagKeys': keys } : {};
}

const parts = new WeakMap<PolicyDocument, Map<string, object>>();

/** The statements that could concern a service. The simulator is slow, and would look at all of them. */
function partFor(service: string, policy: PolicyDocument) {
  if (!parts.has(policy)) parts.set(policy, new Map());
  if (!parts.get(policy).has(service)) {
    const concerns = ({ Action = '*' }) => [Action].flat().some((each) => [service, '*'].includes(each.split(':')[0]));
    const Statement = [policy.Statement].flat().filter(concerns);
    const part = Statement.length > 0 ? { ...policy, Statement } : undefined;
    parts.get(policy).set(service, part && createValidatedPolicy(part, validateIdentityPolicy));
  }
  return parts.get(policy).get(service);
}

// Judged without the reference. The simulator's copy has the classic load balancers' tag actions only, and no parameter
// without an account, and it drops the keys of an encryption context.
const UNLISTED = [
  /^elasticloadbalancing:(Add|Remove)Tags .*:(targetgroup|listener)\//,
  /^ssm:GetParameter .*::parameter\//,
  /^kms:(Decrypt|GenerateDataKey) /,
];

/** A key's default policy, which leaves the decision to IAM. */
function keyPolicy(accountId: string) {
  const Principal = { AWS: `arn:aws:iam::${accountId}:root` };
  const policy = policyDocument([{ Effect: 'Allow', Principal, Action: 'kms:*', Resource: '*' }]);
  return createValidatedPolicy(policy, validateResourcePolicy, { name: 'key' });
}

/**
 * The simulator drops a context key that the service authorisation reference does not list for the action and the
 * resource. It throws for an action that does not exist, or that does not take a resource of this type.
 */
export async function isAllowed({ sessionPolicy, ...principal }: Principal, check: Check): Promise<boolean> {
  if (sessionPolicy && !(await isAllowed({ ...principal, policies: [sessionPolicy] }, check))) return false;
  const { action, resource, context } = check;
  const { accountId, policies, boundary, bucket } = principal;
  const bucketPolicy = bucket && resource.split('/')[0].endsWith(`:::${bucket.name}`) ? bucket.policy : undefined;
  const relevant = (documents: PolicyDocument[]) =>
    documents.flatMap((each) => partFor(action.split(':')[0], each) ?? []).map((policy) => ({ name: '', policy }));
  const simulation = {
    request: {
      principal: `arn:aws:sts::${accountId}:assumed-role/caller/session`,
      action,
      resource: { resource, accountId },
      contextVariables: { ...principal.context, ...context },
    },
    identityPolicies: relevant(policies),
    permissionBoundaryPolicies: boundary && [{ name: 'boundary', policy: boundary }],
    resourcePolicy: action.startsWith('kms:') ? keyPolicy(accountId) : bucketPolicy,
    serviceControlPolicies: [],
    resourceControlPolicies: [],
  };
  if (UNLISTED.some((each) => each.test(`${action} ${resource}`)))
    return runUnsafeSimulation(simulation, {}) === 'Allowed';
  const result = await runSimulation(simulation, {});
  if (result.resultType === 'error') throw new Error(`${action} on ${resource}: ${JSON.stringify(result.errors)}`);
  return result.overallResult === 'Allowed';
}
