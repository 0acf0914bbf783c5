import {
  CreateLoadBalancerCommand,
  DeleteLoadBalancerCommand,
  DescribeLoadBalancerAttributesCommand,
  DescribeLoadBalancersCommand,
  type DescribeLoadBalancersInput,
  type LoadBalancer,
  ModifyLoadBalancerAttributesCommand,
  SetSecurityGroupsCommand,
  SetSubnetsCommand,
} from '@aws-sdk/client-elastic-load-balancing-v2';
import { elbv2 } from '../../aws/elbv2';
import { emptyAnswer, isError } from '../../aws/errors';
import { messageOf } from '../../failure';
import type { ResolvedSubnet } from '../../store/table/records';
import { ownsInternetGateway } from '../network/layout';
import { securityGroupRef, subnetRef } from '../network/refs';
import { type Creation, createOnce, ifFound, SETTLE_SECONDS, secondsSince } from '../shared/create-once';
import { changes } from '../shared/differences';
import { type Scheme, schemesOf } from '../shared/endpoints';
import { together } from '../shared/pages';
import { anywhere, createsTagged, onOwned } from '../shared/permissions';
import { keysOf, knownValue, requiredValue } from '../shared/refs';
import { removeUnlessBlocked } from '../shared/removal';
import {
  type Blueprint,
  type Context,
  type Desired,
  done,
  failed,
  type Outcome,
  pending,
  type Ref,
  type Resource,
} from '../shared/resource';
import { tagDifferences } from '../shared/tag-sync';
import { ownerTags, tagList } from '../shared/tags';
import {
  type Attributes,
  type ElbSeen,
  elbActions,
  elbName,
  elbTagging,
  SCHEMES,
  sameMembers,
  syncElbTags,
  theOne,
  withDetails,
  wrongAttributes,
} from './elb';

export interface LoadBalancerProps {
  name: string;
  scheme: Scheme;
  subnetIds: (Ref | string)[];
  securityGroupIds: (Ref | string)[];
  attributes: Attributes;
  tags: Record<string, string>;
}

type Seen = ElbSeen<LoadBalancer> & { attributes: Attributes };

/** No network load balancer is known to have become active much sooner, so polls before then are few. */
const EARLIEST_SECONDS = 135;

/** One subnet in each zone. An internal load balancer takes a public one only where there is no other. */
export function loadBalancerSubnets(subnets: ResolvedSubnet[], scheme: Scheme): ResolvedSubnet[] {
  const ofType = (type: string): ResolvedSubnet[] => subnets.filter((subnet) => subnet.type === type);
  const fitting = scheme === 'public' ? ofType('public') : [...ofType('private'), ...ofType('public')];
  return fitting.filter((subnet) => fitting.find(({ zone }) => zone === subnet.zone) === subnet);
}

async function describe(query: DescribeLoadBalancersInput): Promise<LoadBalancer | undefined> {
  const reply = await ifFound(elbv2().send(new DescribeLoadBalancersCommand(query)));
  return reply && theOne(reply.LoadBalancers, 'DescribeLoadBalancers');
}

async function detail(scheme: Scheme, item: LoadBalancer | undefined): Promise<Seen | undefined> {
  const id = item?.LoadBalancerArn;
  if (!item || !id) return undefined;
  const attributes = elbv2().send(new DescribeLoadBalancerAttributesCommand({ LoadBalancerArn: id }));
  return withDetails(
    { key: `load-balancer/${scheme}`, id, label: `load balancer ${item.LoadBalancerName}`, item },
    attributes,
  );
}

async function byArn(scheme: Scheme, arn: string): Promise<Seen | undefined> {
  return detail(scheme, await describe({ LoadBalancerArns: [arn] }));
}

async function byName(cluster: Blueprint, scheme: Scheme): Promise<Seen | undefined> {
  return detail(scheme, await describe({ Names: [elbName(cluster, scheme)] }));
}

function subnetsOf({ AvailabilityZones = [] }: LoadBalancer): (string | undefined)[] {
  return AvailabilityZones.map(({ SubnetId }) => SubnetId);
}

async function create(context: Context, { key, props }: Desired<LoadBalancerProps>): Promise<Seen> {
  const command = new CreateLoadBalancerCommand({
    Name: props.name,
    Type: 'network',
    Scheme: props.scheme === 'public' ? 'internet-facing' : 'internal',
    Subnets: props.subnetIds.map((id) => requiredValue(context, id)),
    SecurityGroups: props.securityGroupIds.map((id) => requiredValue(context, id)),
    Tags: tagList(props.tags),
  });
  const item = (await elbv2().send(command)).LoadBalancers?.[0];
  if (!item?.LoadBalancerArn) throw emptyAnswer('CreateLoadBalancer');
  return {
    key,
    id: item.LoadBalancerArn,
    label: `load balancer ${props.name}`,
    item,
    tags: props.tags,
    attributes: {},
  };
}

/** The DNS record and the certificates start as soon as there is an id, so the id and the name are stored as one. */
function creationOf(context: Context, desired: Desired<LoadBalancerProps>): Creation<Seen> {
  const { key, props } = desired;
  const stored = async (seen: Seen): Promise<Seen> => {
    await context.save(key, { id: seen.id, dnsName: seen.item.DNSName, zoneId: seen.item.CanonicalHostedZoneId });
    return seen;
  };
  return {
    repeatable: true,
    // The name rules out a second one, so an old id that is missing is dropped at once, before anything uses it.
    byId: async (arn) =>
      (await byArn(props.scheme, arn)) ?? (context.memo.createdAt === undefined ? 'gone' : undefined),
    async byTag() {
      const named = await byName(context.cluster, props.scheme);
      return named ? [await stored(named)] : [];
    },
    create: async () => stored(await create(context, desired)),
  };
}

async function finish(context: Context, { props }: Desired<LoadBalancerProps>, seen: Seen): Promise<Outcome> {
  const { id: LoadBalancerArn, item, label } = seen;
  const state = item.State?.Code;
  if (state === 'failed') {
    // It would keep the name that its successor needs.
    await elbv2().send(new DeleteLoadBalancerCommand({ LoadBalancerArn }));
    const hint = 'Mend the cause, then apply again: that makes a new load balancer.';
    return failed('LoadBalancerFailed', `The ${label} failed: ${item.State?.Reason ?? 'AWS gives no reason'}`, hint);
  }
  const Attributes = wrongAttributes(props.attributes, seen.attributes);
  if (Attributes.length) await elbv2().send(new ModifyLoadBalancerAttributesCommand({ LoadBalancerArn, Attributes }));
  if (state !== 'active' && state !== 'active_impaired') {
    const waited = secondsSince(context, 'provisioningSince');
    return pending(
      `${label} to be active (it is ${state})`,
      Math.max(3, Math.min(waited + 3, EARLIEST_SECONDS - waited)),
    );
  }

  const Subnets = props.subnetIds.map((id) => requiredValue(context, id));
  if (!sameMembers(Subnets, subnetsOf(item))) await elbv2().send(new SetSubnetsCommand({ LoadBalancerArn, Subnets }));
  const SecurityGroups = props.securityGroupIds.map((id) => requiredValue(context, id));
  if (!sameMembers(SecurityGroups, item.SecurityGroups ?? [])) {
    await elbv2().send(new SetSecurityGroupsCommand({ LoadBalancerArn, SecurityGroups }));
  }
  await syncElbTags(context, props.tags, seen);
  return done;
}

/** Stores `dnsName` and `zoneId` beside the ARN. */
export const loadBalancer: Resource<LoadBalancerProps, Seen> = {
  kind: 'load-balancer',

  desired: (cluster) =>
    schemesOf(cluster.spec).map((scheme) => {
      const key = `load-balancer/${scheme}`;
      const subnetIds = loadBalancerSubnets(cluster.resolved.subnets, scheme).map((each) => subnetRef(cluster, each));
      const securityGroupIds = [securityGroupRef('load-balancer'), ...cluster.spec.api.securityGroups];
      const attributes = { 'load_balancing.cross_zone.enabled': 'true' };
      const gateway = scheme === 'public' && ownsInternetGateway(cluster) ? ['internet-gateway'] : [];
      return {
        key,
        label: `${scheme} load balancer`,
        props: {
          name: elbName(cluster, scheme),
          scheme,
          subnetIds,
          securityGroupIds,
          attributes,
          tags: ownerTags(cluster, key),
        },
        needs: [...keysOf(...subnetIds, ...securityGroupIds), ...gateway],
      };
    }),

  async observe({ cluster, state }) {
    const found = SCHEMES.map(async (scheme) => {
      const stored = state[`load-balancer/${scheme}`]?.id;
      const named = await byName(cluster, scheme);
      return named ?? (stored ? await byArn(scheme, stored) : undefined) ?? [];
    });
    return (await together(found)).flat();
  },

  diff(context, { props }, { item, tags, attributes }) {
    const known = (ids: (Ref | string)[]): (string | undefined)[] => ids.map((id) => knownValue(context, id));
    return [
      ...changes(
        !sameMembers(known(props.subnetIds), subnetsOf(item)) && 'its subnets differ',
        !sameMembers(known(props.securityGroupIds), item.SecurityGroups ?? []) && 'its security groups differ',
        ...wrongAttributes(props.attributes, attributes).map(({ Key, Value }) => `${Key} is not ${Value}`),
      ),
      ...tagDifferences(context, props.tags, tags),
    ];
  },

  async ensure(context, desired) {
    try {
      return await createOnce(context, desired, creationOf(context, desired), (seen) => finish(context, desired, seen));
    } catch (error) {
      // ELB may not yet see a group, or an internet gateway, that EC2 has only just made.
      const unseen = isError(error, 'InvalidSubnet', 'InvalidSecurityGroup', 'InvalidConfigurationRequest');
      // An account's first load balancer is older than ELB's service-linked role.
      const roleIsNew = /service.?linked role|AWSServiceRoleForElasticLoadBalancing/i.test(messageOf(error));
      if (!(unseen || roleIsNew) || secondsSince(context, 'refusedSince') > SETTLE_SECONDS) throw error;
      return pending(`${unseen ? 'the network' : "ELB's role"} to be ready for the ${desired.label}`);
    }
  },

  remove: (context, seen) =>
    removeUnlessBlocked(context, seen, () => elbv2().send(new DeleteLoadBalancerCommand({ LoadBalancerArn: seen.id }))),

  // A record that outlived its target could be taken over by whoever gets that name next.
  removeAfter: ['dns-record'],

  permissions: (stack) => ({
    observe: [anywhere(...elbActions('DescribeLoadBalancers', 'DescribeLoadBalancerAttributes', 'DescribeTags'))],
    ensure: [
      createsTagged(stack, ...elbActions('CreateLoadBalancer')),
      onOwned(
        stack,
        ...elbActions('ModifyLoadBalancerAttributes', 'SetSubnets', 'SetSecurityGroups', 'DeleteLoadBalancer'),
      ),
      ...elbTagging(stack),
      // ELB makes these calls with the caller's rights.
      anywhere(
        'ec2:DescribeAccountAttributes',
        'ec2:DescribeAddresses',
        'ec2:DescribeInternetGateways',
        'ec2:GetSecurityGroupsForVpc',
      ),
      {
        actions: ['iam:CreateServiceLinkedRole'],
        resources: ['*'],
        conditions: { StringEquals: { 'iam:AWSServiceName': 'elasticloadbalancing.amazonaws.com' } },
      },
    ],
    remove: [onOwned(stack, ...elbActions('DeleteLoadBalancer'))],
  }),
};
