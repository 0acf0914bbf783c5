import {
  type Address,
  AllocateAddressCommand,
  AssociateAddressCommand,
  DisassociateAddressCommand,
} from '@aws-sdk/client-ec2';
import { ec2 } from '../../aws/ec2';
import { isError, unless } from '../../aws/errors';
import { memberGroups } from '../../spec/groups';
import { addresses } from '../network/kinds';
import { ownsInternetGateway } from '../network/layout';
import { createOnce } from '../shared/create-once';
import { changes } from '../shared/differences';
import { type Ec2Seen, ec2Creation, observeEc2, tagSpecifications } from '../shared/ec2-kind';
import { anywhere, createsTagged, ec2Tagging, onOwned } from '../shared/permissions';
import { keysOf, knownValue, requiredValue } from '../shared/refs';
import { releaseAddress } from '../shared/release-address';
import { done, pending, type Ref, type Resource, ref } from '../shared/resource';
import { syncEc2Tags, tagDifferences } from '../shared/tag-sync';
import { groupTags, hasPublicAddress } from './placement';

const KIND = 'member-address';

export interface MemberAddressProps {
  networkInterface: Ref;
  tags: Record<string, string>;
}

/** EC2 gives no public address to a machine that launches with an existing interface. Stores `publicIp`. */
export const memberAddress: Resource<MemberAddressProps, Ec2Seen<Address>> = {
  kind: KIND,

  desired: (cluster) =>
    memberGroups(cluster.spec)
      .filter((member) => hasPublicAddress(cluster, member))
      .map((member) => {
        const networkInterface = ref(`network-interface/${member.name}`);
        return {
          key: `${KIND}/${member.name}`,
          label: `public address of ${member.name}`,
          needs: [...keysOf(networkInterface), ...(ownsInternetGateway(cluster) ? ['internet-gateway'] : [])],
          props: { networkInterface, tags: groupTags(cluster, KIND, member) },
        };
      }),

  observe: (context) => observeEc2(context, KIND, addresses),

  diff: (context, { props }, { item, tags }) => [
    ...changes(item.NetworkInterfaceId !== knownValue(context, props.networkInterface) && 'it is not on its interface'),
    ...tagDifferences(context, props.tags, tags),
  ],

  ensure(context, desired) {
    const { key, props } = desired;
    const TagSpecifications = tagSpecifications('elastic-ip', props.tags);
    const creation = ec2Creation(context, addresses, { key, tags: props.tags }, () =>
      ec2().send(new AllocateAddressCommand({ Domain: 'vpc', TagSpecifications })),
    );
    return createOnce(context, desired, creation, async (seen) => {
      const publicIp = seen.item.PublicIp;
      if (context.state[key]?.publicIp !== publicIp) await context.save(key, { publicIp });
      const NetworkInterfaceId = requiredValue(context, props.networkInterface);
      if (seen.item.NetworkInterfaceId !== NetworkInterfaceId) {
        try {
          const request = { AllocationId: seen.id, NetworkInterfaceId, AllowReassociation: true };
          await ec2().send(new AssociateAddressCommand(request));
        } catch (error) {
          // EC2 refuses while the gateway's attachment spreads, and while the interface's machine is starting.
          const early = isError(error, 'Gateway.NotAttached', 'IncorrectInstanceState', 'InvalidInstanceID');
          if (early) return pending(`${NetworkInterfaceId} to take ${seen.label}`);
          throw error;
        }
      }
      await syncEc2Tags(context, props.tags, seen);
      return done;
    });
  },

  remove(context, seen) {
    const { AssociationId } = seen.item;
    const first = (): Promise<unknown> =>
      unless(ec2().send(new DisassociateAddressCommand({ AssociationId })), 'InvalidAssociationID.NotFound');
    return releaseAddress(context, seen, AssociationId ? { first } : {});
  },

  // It is the members' way out, so it stays as long as they do.
  removeAfter: ['instance-group'],

  permissions: (stack) => ({
    observe: [anywhere('ec2:DescribeAddresses')],
    ensure: [createsTagged(stack, 'ec2:AllocateAddress'), onOwned(stack, 'ec2:AssociateAddress'), ...ec2Tagging(stack)],
    remove: [onOwned(stack, 'ec2:DisassociateAddress', 'ec2:ReleaseAddress')],
  }),
};
