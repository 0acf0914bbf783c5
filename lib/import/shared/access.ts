// Users, service accounts and add-ons, as the formats have them in common.
import { isReservedGroup } from '../../spec/checks/access';
import { roleArn as roleArnSchema } from '../../spec/sections/values';
import type { AccessDraft, AccountDraft, AddonDraft } from './conversion';
import type { Field } from './field';

export const INLINE_POLICY = 'Slipway attaches managed policies only: make one of this, and list it under policyArns';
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

/** `field` is the whole entry, which is dropped if nothing of its rights can be carried. */
export function serviceAccount(field: Field, account: Partial<AccountDraft>): AccountDraft[] {
  const { namespace = 'default', name, roleArn, policyArns = [] } = account;
  if (`${namespace}/${name}`.includes('*')) field.drop('a service account is named exactly, without "*"', 'access');
  else if (roleArn && !roleArnSchema.safeParse(roleArn).success) field.drop(`${roleArn} is not a role's ARN`, 'access');
  else if (name && roleArn) {
    field.change("keeps its role, whose trust policy must name this cluster's issuer");
    return [{ namespace, name, roleArn }];
  } else if (name && policyArns.length > 0) return [{ namespace, name, policyArns }];
  else field.drop(`it has no managed policy or role. ${INLINE_POLICY}`, 'access');
  return [];
}

const CATALOGUE = new Map([
  ['aws-ebs-csi-driver', 'ebs-csi'],
  ['cluster-autoscaler', 'cluster-autoscaler'],
  ['dashboard', 'dashboard'],
  ['kubernetes-dashboard', 'dashboard'],
  ['metrics-server', 'metrics-server'],
]);

export const NOT_IN_CATALOGUE = "it is not in Slipway's catalogue: add its chart or manifest under spec.addons";

export function catalogueAddon(name: string | undefined): AddonDraft | undefined {
  const ours = CATALOGUE.get(name ?? '');
  return ours ? { name: ours } : undefined;
}

export function distinctAddons(addons: AddonDraft[]): AddonDraft[] {
  return addons.filter(({ name }, index) => addons.findIndex((each) => each.name === name) === index);
}
