import { DeleteSecurityGroupCommand, type SecurityGroup } from '@aws-sdk/client-ec2';
import { blockerPermission, securityGroupBlockers } from '../network/blockers';
import { flatten } from '../network/ip-permissions';
import { securityGroups } from '../network/kinds';
import { revokeRules } from '../network/security-rules';
import { ifFound } from '../shared/create-once';
import type { Ec2Seen } from '../shared/ec2-kind';
import { anywhere } from '../shared/permissions';
import { assumesCleanupRole } from './cleanup-policies';
import { removeInSession } from './cleanup-session';
import { leftover, listLeftovers } from './leftover';

export const kubernetesSecurityGroup = leftover<Ec2Seen<SecurityGroup>>({
  kind: 'kubernetes-security-group',

  // A user may put the cluster's tag on a group that they lend to it. It is still theirs.
  async observe(context) {
    const { api, controlPlane, workers } = context.cluster.spec;
    const borrowed = [api, controlPlane, ...workers].flatMap((each) => each.securityGroups);
    return (await listLeftovers(context, securityGroups, 2)).filter(({ id }) => !borrowed.includes(id));
  },

  remove: (context, seen) =>
    removeInSession(
      context,
      seen,
      async ({ ec2 }) => {
        // Groups that name one another would each wait for the other.
        const naming = flatten(seen.item.IpPermissions).filter(({ source }) => source.startsWith('sg-'));
        if (naming.length) await ifFound(revokeRules(seen.id, naming, ec2()));
        await ec2().send(new DeleteSecurityGroupCommand({ GroupId: seen.id }));
      },
      () => securityGroupBlockers(context, seen.id),
    ),

  removeAfter: ['kubernetes-load-balancer', 'kubernetes-interface', 'security-rules'],

  permissions: (stack) => ({
    observe: [anywhere('ec2:DescribeSecurityGroups')],
    ensure: [],
    remove: [assumesCleanupRole(stack), blockerPermission],
  }),
});
