// Users and service accounts, as the formats have them in common.
import { isReservedGroup } from '../../spec/checks/access';
import { statementSchema } from '../../spec/sections/statements';
import { roleArn as roleArnSchema } from '../../spec/sections/values';
import { isMapping } from '../../spec/values/mapping';
import type { AccessDraft, AccountDraft } from './conversion';
import type { Field } from './field';
import { holdsSecret } from './secrets';

export const INLINE_POLICY = 'make a managed policy of this, and list it under policyArns';
export const USER_NAME = 'a user is named after its IAM principal';

/** From a mapping of aws-iam-authenticator, or an EKS access entry. */
export function mappedAccess(arn: Field, groupList: Field): AccessDraft[] {
  const principal = arn.required().text();
  const entry: Omit<AccessDraft, 'principal'> & { groups: string[] } = { groups: [] };
  for (const field of groupList.items()) {
    const group = field.text();
    if (group === 'system:masters') {
      field.change('becomes the role admin, which can be taken away again');
      entry.role = 'admin';
    } else if (group && isReservedGroup(group)) field.drop('this group is reserved for the cluster itself', 'access');
    else if (group && !entry.groups.includes(group)) entry.groups.push(group);
  }
  return principal && (entry.role || entry.groups.length > 0) ? [{ principal, ...entry }] : [];
}

/** IAM takes a number or a boolean in a condition as its text. */
const withText = (value: unknown): unknown =>
  JSON.parse(JSON.stringify(value), (_key, each) =>
    ['number', 'boolean'].includes(typeof each) ? String(each) : each,
  );

function parsedPolicy({ value }: Field): unknown {
  try {
    return typeof value === 'string' ? JSON.parse(value) : value;
  } catch {
    return undefined;
  }
}

/** From a policy's document or its statements, as a map, a list or JSON text. All are carried, or none: one may deny. */
export function statementsOf(field: Field): AccountDraft['statements'] {
  if (field.isEmpty) return field.accept();
  const policy = parsedPolicy(field);
  const given = [isMapping(policy) && 'Statement' in policy ? policy.Statement : (policy ?? null)].flat();
  const { data } = statementSchema.array().safeParse(withText(given));
  if (!data || holdsSecret(JSON.stringify(data)))
    return field.drop(`it is not a plain IAM policy: ${INLINE_POLICY}`, 'access');
  field.accept();
  field.change("becomes statements, for which the stack's owner must allow a boundary");
  return data;
}

/** `field` is the whole entry, which is dropped if nothing of its rights can be carried. */
export function serviceAccount(field: Field, account: Partial<AccountDraft>): AccountDraft[] {
  const { namespace = 'default', name, roleArn, policyArns = [], statements, permissionsBoundary } = account;
  if (`${namespace}/${name}`.includes('*')) field.drop('a service account is named exactly, without "*"', 'access');
  else if (roleArn && !roleArnSchema.safeParse(roleArn).success) field.drop(`${roleArn} is not a role's ARN`, 'access');
  else if (name && roleArn) {
    field.change("keeps its role, whose trust policy must name this cluster's issuer");
    return [{ namespace, name, roleArn }];
  } else if (name && (policyArns.length > 0 || statements))
    return [{ namespace, name, policyArns, statements, permissionsBoundary }];
  else field.drop('it has no policy or role that can be carried', 'access');
  return [];
}
