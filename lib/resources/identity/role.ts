import type { MachineRole } from '../../protocol/machine-config';
import { awsName } from '../../spec/names';
import type { Blueprint } from '../shared/resource';
import { guardStatements } from './boundary';
import { policyDocument, type Statement } from './documents';
import { roleResource } from './iam-role';
import { iamPath, iamTags, identityOf, ROLE_TAG } from './names';
import { machinePolicy } from './policies';

export interface MachineIdentity {
  /** What follows `role/` and `instance-profile/` in its keys. */
  part: string;
  /** Of both the role and the profile. */
  name: string;
  role: MachineRole;
  policyArns: string[];
}

export function identityName(clusterId: string, part: string): string {
  return awsName(clusterId, part, 64);
}

export function machineIdentities({ id, spec }: Blueprint): MachineIdentity[] {
  const users = [
    { role: 'control-plane' as const, group: '', fields: spec.controlPlane },
    ...spec.workers.map((fields) => ({ role: 'worker' as const, group: fields.name, fields })),
  ];
  const byPart = new Map<string, MachineIdentity>();
  for (const { role, group, fields } of users) {
    const part = identityOf(role, group, fields);
    if (part) byPart.set(part, { part, name: identityName(id, part), role, policyArns: fields.policyArns });
  }
  return [...byPart.values()];
}

export function boundaryOf({ spec, stack }: Blueprint): string {
  return spec.iam.permissionsBoundary ?? stack.boundaryArn;
}

/** What a role's own policy must deny in the place of the stack's boundary, if it has another. */
export function guardsOf(
  cluster: Blueprint,
  role: MachineRole | 'service-account',
  boundaryArn = boundaryOf(cluster),
): Statement[] {
  return boundaryArn === cluster.stack.boundaryArn ? [] : guardStatements(cluster.stack, role);
}

export const machineRole = roleResource({
  kind: 'role',
  folder: 'machines',
  desired: (cluster) =>
    machineIdentities(cluster).map(({ part, name, role, policyArns }) => ({
      key: `role/${part}`,
      label: `${part} role`,
      needs: [],
      props: {
        name,
        path: iamPath(cluster, 'machines'),
        trust: policyDocument([
          { Effect: 'Allow', Principal: { Service: 'ec2.amazonaws.com' }, Action: 'sts:AssumeRole' },
        ]),
        boundaryArn: boundaryOf(cluster),
        policy: policyDocument([...machinePolicy(cluster, role).Statement, ...guardsOf(cluster, role)]),
        olderPolicy: policyDocument([...machinePolicy(cluster, role, 'older').Statement, ...guardsOf(cluster, role)]),
        policyArns,
        tags: iamTags(cluster, `role/${part}`, { [ROLE_TAG]: role }),
      },
    })),
  removeAfter: ['instance-profile'],
});
