import type { Finding } from '../problems';
import type { AccessEntry, ClusterSpec } from '../schema';
import { finding, repeats } from './shared';

/** A certificate in such a group would keep its rights after its entry is removed. */
export const isReservedGroup = (group: string): boolean => /^(?:system|kubeadm|slipway):/.test(group);

export const isClusterAdmin = ({ role, namespaces }: Pick<AccessEntry, 'role' | 'namespaces'>): boolean =>
  role === 'admin' && !namespaces;

export function* accessFindings({ access, creatorAccess, iam }: ClusterSpec): Iterable<Finding> {
  if (creatorAccess === 'none' && !access.some(isClusterAdmin)) {
    const message = 'is none, so no admin would remain. Add an entry to access with the role admin and no namespaces';
    yield finding(['creatorAccess'], message, ['access']);
  }
  for (const [index, { role, namespaces, groups }] of access.entries()) {
    const at = ['access', index];
    if (!role && groups.length === 0) yield finding(at, 'needs a role (admin, edit or view) or groups');
    else if (!role && namespaces) yield finding([...at, 'namespaces'], 'needs a role to limit', [...at, 'role']);
    for (const group of groups.filter(isReservedGroup)) {
      yield finding(
        [...at, 'groups', groups.indexOf(group)],
        `${group} is reserved: use a role, or a group of your own`,
      );
    }
  }
  const accounts = iam.serviceAccounts;
  yield* repeats(
    accounts.map(({ namespace, name }) => `${namespace}/${name}`),
    (index) => ['iam', 'serviceAccounts', index],
  );
  for (const [index, { roleArn, policyArns, statements, permissionsBoundary }] of accounts.entries()) {
    const at = ['iam', 'serviceAccounts', index];
    if (roleArn && statements?.length)
      yield finding([...at, 'statements'], 'cannot be added to an existing roleArn, which Slipway never changes');
    else if (roleArn ? policyArns.length > 0 : policyArns.length === 0 && !statements)
      yield finding(at, 'needs either policyArns or roleArn, or else statements');
    if (permissionsBoundary && !statements?.length)
      yield finding([...at, 'permissionsBoundary'], 'is only for a role with statements', [...at, 'statements']);
    yield* repeats(statements?.map(({ Sid }) => Sid) ?? [], (each) => [...at, 'statements', each, 'Sid']);
  }
}
