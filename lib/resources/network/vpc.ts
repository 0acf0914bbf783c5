import {
  AssociateVpcCidrBlockCommand,
  CreateVpcCommand,
  DeleteVpcCommand,
  DescribeVpcAttributeCommand,
  ModifyVpcAttributeCommand,
  type Vpc,
} from '@aws-sdk/client-ec2';
import { ec2 } from '../../aws/ec2';
import { emptyAnswer, isError, unless } from '../../aws/errors';
import { createOnce } from '../shared/create-once';
import { type Ec2Seen, ec2Creation, observeEc2, tagSpecifications } from '../shared/ec2-kind';
import { together } from '../shared/pages';
import { anywhere, createsTagged, ec2Tagging, onOwned } from '../shared/permissions';
import { removeUnlessBlocked } from '../shared/removal';
import { type Difference, done, type Outcome, pending, type Resource } from '../shared/resource';
import { syncEc2Tags, tagDifferences } from '../shared/tag-sync';
import { kubernetesTag, ownerTags } from '../shared/tags';
import { blockerPermission, vpcBlockers } from './blockers';
import { vpcs } from './kinds';

export interface VpcProps {
  cidr: string;
  additionalCidrs: string[];
  tags: Record<string, string>;
}

const DNS_ATTRIBUTES = ['enableDnsSupport', 'enableDnsHostnames'] as const;
type DnsAttribute = (typeof DNS_ATTRIBUTES)[number];

/** The DNS attributes that are switched off. Machines and private zones need both. */
export async function dnsAttributesOff(VpcId: string): Promise<DnsAttribute[]> {
  const off = await together(
    DNS_ATTRIBUTES.map(async (Attribute) => {
      const reply = await ec2().send(new DescribeVpcAttributeCommand({ VpcId, Attribute }));
      const on = (Attribute === 'enableDnsSupport' ? reply.EnableDnsSupport : reply.EnableDnsHostnames)?.Value;
      if (on === undefined) throw emptyAnswer('DescribeVpcAttribute');
      return on ? [] : [Attribute];
    }),
  );
  return off.flat();
}

/** The primary range first. */
export function rangesOf(vpc: Vpc, states = ['associated']): string[] {
  const secondary = (vpc.CidrBlockAssociationSet ?? []).filter((each) =>
    states.includes(each.CidrBlockState?.State ?? ''),
  );
  return [...new Set([vpc, ...secondary].flatMap(({ CidrBlock }) => CidrBlock ?? []))];
}

async function addRanges({ id, item }: Ec2Seen<Vpc>, wanted: string[]): Promise<Outcome> {
  const absent = wanted.filter((cidr) => !rangesOf(item).includes(cidr));
  for (const CidrBlock of absent.filter((cidr) => !rangesOf(item, ['associating']).includes(cidr))) {
    try {
      await ec2().send(new AssociateVpcCidrBlockCommand({ VpcId: id, CidrBlock }));
    } catch (error) {
      // The spec's ranges never overlap, so the conflict is with our own earlier request.
      if (!isError(error, 'CidrConflict')) throw error;
    }
  }
  return absent.length ? pending(`the VPC to take the range ${absent.join(', ')}`, 2) : done;
}

export const vpc: Resource<VpcProps, Ec2Seen<Vpc> & { dnsOff: DnsAttribute[] }> = {
  kind: 'vpc',

  desired(cluster) {
    const [cidr, ...additionalCidrs] = cluster.resolved.cidrs;
    if (cluster.spec.network.vpcId || !cidr) return [];
    const tags = ownerTags(cluster, 'vpc', { [kubernetesTag(cluster.id)]: 'owned' });
    return [{ key: 'vpc', label: `VPC ${cidr}`, props: { cidr, additionalCidrs, tags }, needs: [] }];
  },

  async observe(context) {
    if (context.cluster.spec.network.vpcId) return [];
    const found = await observeEc2(context, 'vpc', vpcs);
    return together(
      found.map(async (seen) => ({
        ...seen,
        dnsOff: (await unless(dnsAttributesOff(seen.id), 'InvalidVpcID.NotFound')) ?? [],
      })),
    );
  },

  diff(context, { props }, { item, tags, dnsOff }) {
    const details = [
      ...props.additionalCidrs
        .filter((cidr) => !rangesOf(item).includes(cidr))
        .map((cidr) => `range ${cidr} is missing`),
      ...dnsOff.map((attribute) => `${attribute} is off`),
    ];
    return [
      ...details.map((detail): Difference => ({ action: 'change', detail })),
      ...tagDifferences(context, props.tags, tags),
    ];
  },

  ensure(context, desired) {
    const { cidr, additionalCidrs, tags } = desired.props;
    const creation = ec2Creation(context, vpcs, { key: desired.key, tags }, async () => {
      const input = { CidrBlock: cidr, TagSpecifications: tagSpecifications('vpc', tags) };
      return (await ec2().send(new CreateVpcCommand(input))).Vpc;
    });
    return createOnce(context, desired, creation, async (seen) => {
      if (seen.item.State !== 'available') return pending(`VPC ${seen.id} to be available`, 1);
      for (const attribute of await dnsAttributesOff(seen.id)) {
        const field = attribute === 'enableDnsSupport' ? 'EnableDnsSupport' : 'EnableDnsHostnames';
        await ec2().send(new ModifyVpcAttributeCommand({ VpcId: seen.id, [field]: { Value: true } }));
      }
      await syncEc2Tags(context, tags, seen);
      return addRanges(seen, additionalCidrs);
    });
  },

  remove: (context, seen) =>
    removeUnlessBlocked(
      context,
      seen,
      () => ec2().send(new DeleteVpcCommand({ VpcId: seen.id })),
      () => vpcBlockers(context, seen.id),
    ),

  removeAfter: ['subnet', 'route-table', 'internet-gateway', 'security-group', 'target-group', 'zone-association'],

  permissions: (stack) => ({
    observe: [anywhere('ec2:DescribeVpcs', 'ec2:DescribeVpcAttribute')],
    ensure: [
      createsTagged(stack, 'ec2:CreateVpc'),
      onOwned(stack, 'ec2:ModifyVpcAttribute', 'ec2:AssociateVpcCidrBlock'),
      ...ec2Tagging(stack),
    ],
    remove: [onOwned(stack, 'ec2:DeleteVpc'), blockerPermission],
  }),
};
