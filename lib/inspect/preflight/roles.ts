// IAM refuses a role's policy that is too long only once the role has been made.
import type { RoleProps } from '../../resources/identity/iam-role';
import { podAccounts } from '../../resources/identity/pod-accounts';
import { machineRole } from '../../resources/identity/role';
import { desiredRole } from '../../resources/identity/service-account-role';
import type { Blueprint, Desired } from '../../resources/shared/resource';
import { isSameAccount } from '../../spec/catalogue';
import type { Findings } from './types';

/** Of all a role's own policies together, without white space. */
const POLICY_CHARACTERS = 10_240;

function excessOf({ props: { policy, statements } }: Desired<RoleProps>): number {
  const texts = [policy, statements].map((document) => (document ? JSON.stringify(document) : ''));
  return texts.join('').length - POLICY_CHARACTERS;
}

export function checkRoles(
  described: Pick<Blueprint, 'name' | 'id' | 'spec' | 'resolved' | 'stack'>,
  findings: Findings,
): void {
  const cluster = { ...described, generation: 1, createdBy: { arn: '' } };
  const check = (role: Desired<RoleProps>, path: string, remedy: string): void => {
    const excess = excessOf(role);
    if (excess <= 0) return;
    const message = `the policy of the ${role.label} would be ${excess} characters over IAM's limit of ${POLICY_CHARACTERS}. ${remedy}`;
    findings.problems.push({ path, message });
  };
  for (const role of cluster.spec.registries?.length ? machineRole.desired(cluster) : []) {
    check(role, 'spec.registries', 'Let several hosts share a secret, or give the secrets shorter names');
  }
  for (const account of podAccounts(cluster).filter(({ statements }) => statements?.length)) {
    const index = cluster.spec.iam.serviceAccounts.findIndex((each) => isSameAccount(each, account));
    const remedy = 'Move statements into a managed policy, and name that in policyArns';
    check(desiredRole(cluster, account), `spec.iam.serviceAccounts[${index}].statements`, remedy);
  }
}
