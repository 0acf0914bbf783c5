import { sha256 } from '../../sha256';
import { awsName } from '../../spec/names';
import type { ServiceAccount } from '../../spec/schema';
import type { Blueprint } from '../shared/resource';
import { type PolicyDocument, policyDocument } from './documents';
import { roleResource } from './iam-role';
import { iamPath, iamTags, ROLE_TAG } from './names';
import { issuerName, providerArn, STS_AUDIENCE } from './oidc-provider';
import { boundaryOf, guardsOf } from './role';

const MAX_TAG_VALUE = 256;

type Account = Pick<ServiceAccount, 'namespace' | 'name'>;

/** Its stored state has the role's `arn`. */
export function serviceAccountRoleKey({ namespace, name }: Account): string {
  const key = `service-account-role/${namespace}/${name}`;
  if (key.length <= MAX_TAG_VALUE) return key;
  // The key is also a tag of the role. No name holds a colon, so a key that was cut is never another account's.
  const hash = `:${sha256(key).slice(0, 16)}`;
  return key.slice(0, MAX_TAG_VALUE - hash.length) + hash;
}

/** Admits the tokens of this one service account of this one cluster. */
export function serviceAccountTrust(cluster: Blueprint, { namespace, name }: Account): PolicyDocument {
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

export const serviceAccountRole = roleResource({
  kind: 'service-account-role',
  folder: 'pods',
  desired: (cluster) =>
    cluster.spec.iam.serviceAccounts
      .filter((account) => !account.roleArn)
      .map((account) => {
        const key = serviceAccountRoleKey(account);
        const qualified = `${account.namespace}/${account.name}`;
        const guards = guardsOf(cluster, 'service-account');
        return {
          key,
          label: `role of service account ${qualified}`,
          needs: [],
          props: {
            // The slash makes the name end in a hash, which keeps a-b/c apart from a/b-c.
            name: awsName(cluster.id, qualified, 64),
            path: iamPath(cluster, 'pods'),
            trust: serviceAccountTrust(cluster, account),
            boundaryArn: boundaryOf(cluster),
            ...(guards.length > 0 && { policy: policyDocument(guards) }),
            policyArns: account.policyArns,
            tags: iamTags(cluster, key, { [ROLE_TAG]: 'service-account' }),
          },
        };
      }),
  // Pods may use their roles until their machines have gone.
  removeAfter: ['instance-group'],
});
