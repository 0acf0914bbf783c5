import { type Address, AllocateAddressCommand } from '@aws-sdk/client-ec2';
import { ec2 } from '../../aws/ec2';
import { createOnce } from '../shared/create-once';
import { type Ec2Seen, ec2Creation, observeEc2, tagSpecifications } from '../shared/ec2-kind';
import { anywhere, createsTagged, ec2Tagging, onOwned } from '../shared/permissions';
import { releaseAddress } from '../shared/release-address';
import { done, pending, type Resource } from '../shared/resource';
import { syncEc2Tags, tagDifferences } from '../shared/tag-sync';
import { ownerTags } from '../shared/tags';
import { addresses } from './kinds';
import { natHosts } from './layout';

export interface NatAddressProps {
  tags: Record<string, string>;
}

/** Stores `publicIp` beside the allocation's id. */
export const natAddress: Resource<NatAddressProps, Ec2Seen<Address>> = {
  kind: 'nat-address',

  desired: (cluster) =>
    natHosts(cluster).map(({ zone }) => {
      const key = `nat-address/${zone}`;
      return { key, label: `address for NAT in ${zone}`, props: { tags: ownerTags(cluster, key) }, needs: [] };
    }),

  observe: (context) => observeEc2(context, 'nat-address', addresses),

  diff: (context, { props }, { tags }) => tagDifferences(context, props.tags, tags),

  ensure(context, desired) {
    const { key, props } = desired;
    const TagSpecifications = tagSpecifications('elastic-ip', props.tags);
    const creation = ec2Creation(context, addresses, { key, tags: props.tags }, () =>
      ec2().send(new AllocateAddressCommand({ Domain: 'vpc', TagSpecifications })),
    );
    return createOnce(context, desired, creation, async (seen) => {
      const publicIp = seen.item.PublicIp;
      if (!publicIp) return pending(`${seen.label} to show its address`);
      if (context.state[key]?.publicIp !== publicIp) await context.save(key, { publicIp });
      await syncEc2Tags(context, props.tags, seen);
      return done;
    });
  },

  remove(context, seen) {
    const holder = seen.item.InstanceId || seen.item.NetworkInterfaceId;
    return releaseAddress(context, seen, { blockers: holder ? [{ label: holder, mayClear: true }] : [] });
  },

  removeAfter: ['nat-gateway'],

  permissions: (stack) => ({
    observe: [anywhere('ec2:DescribeAddresses')],
    ensure: [createsTagged(stack, 'ec2:AllocateAddress'), ...ec2Tagging(stack)],
    remove: [onOwned(stack, 'ec2:ReleaseAddress')],
  }),
};
