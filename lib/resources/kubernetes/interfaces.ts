import { DeleteNetworkInterfaceCommand, type NetworkInterface } from '@aws-sdk/client-ec2';
import { blockerPermission, interfaceBlockers } from '../network/blockers';
import { networkInterfaces } from '../network/kinds';
import type { Ec2Seen } from '../shared/ec2-kind';
import { anywhere } from '../shared/permissions';
import { blockedBy } from '../shared/removal';
import { pending } from '../shared/resource';
import { assumesCleanupRole } from './cleanup-policies';
import { removeInSession } from './cleanup-session';
import { leftover, listLeftovers } from './leftover';

export const kubernetesInterface = leftover<Ec2Seen<NetworkInterface>>({
  kind: 'kubernetes-interface',

  observe: (context) => listLeftovers(context, networkInterfaces),

  async remove(context, seen) {
    if (seen.item.Status !== 'available') {
      const blockers = await interfaceBlockers(context, seen);
      return blockers.length ? blockedBy(context, seen, blockers) : pending(`${seen.label} to be detached`);
    }
    return removeInSession(context, seen, ({ ec2 }) =>
      ec2().send(new DeleteNetworkInterfaceCommand({ NetworkInterfaceId: seen.id })),
    );
  },

  removeAfter: ['instance-group'],

  permissions: (stack) => ({
    observe: [anywhere('ec2:DescribeNetworkInterfaces')],
    ensure: [],
    remove: [assumesCleanupRole(stack), blockerPermission],
  }),
});
