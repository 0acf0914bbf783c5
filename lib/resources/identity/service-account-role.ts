import { sha256 } from '../../sha256';
import type { AccountName } from '../../spec/catalogue';
import { awsName } from '../../spec/names';
import type { Blueprint, Desired } from '../shared/resource';
import { type PolicyDocument, policyDocument } from './documents';
import { type RoleProps, roleResource } from './iam-role';
import { iamArn, iamPath, iamTags, ROLE_TAG } from './names';
import { issuerName, providerArn, STS_AUDIENCE } from './oidc-provider';
import { type PodAccount, podAccounts, statementsBoundary } from './pod-accounts';
import { boundaryOf, guardsOf } from './role';

const MAX_TAG_VALUE = 256;

/** Its stored state has the role's `arn`. */
export function serviceAccountRoleKey({ namespace, name }: AccountName): string {
  const key = `service-account-role/${namespace}/${name}`;
  if (key.length <= MAX_TAG_VALUE) return key;
  // The key is also a tag of the role. No name holds a colon, so a key that was cut is never another account's.
  const hash = `:${sha256(key).slice(0, 16)}`;
  return key.slice(0, MAX_TAG_VALUE - hash.length) + hash;
}

/** Admits the tokens of this one service account of this one cluster. */
export function serviceAccountTrust(cluster: Blueprint, { namespace, name }: AccountName): PolicyDocument {
  const issuer = issuerName(cluster);
  return policyDocument([
    {
      Effect: 'Allow',
      Principal: { Federated: providerArn(cluster) },
      Action: 'sts:AssumeRoleWithWebIdentity',
      Condition: {
        StringEquals: {
          [`${issuer}:aud`]: STS_AUDIENCE,
          [`${issuer}:sub`]: `system:serviceaccount:${namespace}:${name}`,
        },
      },
    },
  ]);
}

/** The slash makes the name end in a hash, which keeps a-b/c apart from a/b-c. */
const roleName = ({ id }: Blueprint, { namespace, name }: AccountName): string =>
  awsName(id, `${namespace}/${name}`, 64);

/** Known before the role is made. */
export function roleArnOf(cluster: Blueprint, account: PodAccount): string {
  return account.roleArn ?? iamArn(cluster.stack, `role${iamPath(cluster, 'pods')}${roleName(cluster, account)}`);
}

export function desiredRole(cluster: Blueprint, account: PodAccount): Desired<RoleProps> {
  const { granted = [], statements = [] } = account;
  const key = serviceAccountRoleKey(account);
  // Preflight refuses statements without such a boundary. If the stack's owner withdraws it later, the role loses them.
  const narrower = statements.length > 0 ? statementsBoundary(cluster, account) : undefined;
  const boundaryArn = narrower ?? boundaryOf(cluster);
  const own = [...granted, ...guardsOf(cluster, 'service-account', boundaryArn)];
  return {
    key,
    label: `role of service account ${account.namespace}/${account.name}`,
    needs: [],
    props: {
      name: roleName(cluster, account),
      path: iamPath(cluster, 'pods'),
      trust: serviceAccountTrust(cluster, account),
      boundaryArn,
      ...(own.length > 0 && { policy: policyDocument(own) }),
      ...(narrower && { statements: policyDocument(statements) }),
      policyArns: account.policyArns,
      tags: iamTags(cluster, key, { [ROLE_TAG]: 'service-account' }),
    },
  };
}

export const serviceAccountRole = roleResource({
  kind: 'service-account-role',
  folder: 'pods',
  desired: (cluster) =>
    podAccounts(cluster)
      .filter((account) => !account.roleArn)
      .map((account) => desiredRole(cluster, account)),
  // Pods may use their roles until their machines have gone.
  removeAfter: ['instance-group'],
});
