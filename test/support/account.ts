import { paginateDescribeAutoScalingGroups } from '@aws-sdk/client-auto-scaling';
import * as ec2 from '@aws-sdk/client-ec2';
import * as elb from '@aws-sdk/client-elastic-load-balancing';
import * as elbv2 from '@aws-sdk/client-elastic-load-balancing-v2';
import * as iam from '@aws-sdk/client-iam';
import { paginateListHostedZones } from '@aws-sdk/client-route-53';
import { paginateListObjectsV2 } from '@aws-sdk/client-s3';
import { type Clients, clientsOf } from '../../local-cloud/endpoint/clients';

export type Account = Record<string, Record<string, unknown>[]>;

async function all<Page, Item>(pages: AsyncIterable<Page>, pick: (page: Page) => Item[] | undefined) {
  const items: Item[] = [];
  for await (const page of pages) items.push(...(pick(page) ?? []));
  return items;
}

async function detailed<Item>(items: Item[] | undefined, details: (item: Item) => Promise<object>) {
  return Promise.all((items ?? []).map(async (item) => ({ ...item, ...(await details(item)) })));
}

type Wanted = (kind: string) => boolean;

async function listWanted(wanted: Wanted, listings: Record<string, () => Promise<unknown>>) {
  const account: Record<string, unknown> = {};
  for (const [kind, list] of Object.entries(listings)) if (wanted(kind)) account[kind] = await list();
  return account;
}

function listEc2({ ec2: client }: Clients, wanted: Wanted) {
  const from = { client };
  return listWanted(wanted, {
    vpcs: () => all(ec2.paginateDescribeVpcs(from, {}), (page) => page.Vpcs),
    subnets: () => all(ec2.paginateDescribeSubnets(from, {}), (page) => page.Subnets),
    internetGateways: () => all(ec2.paginateDescribeInternetGateways(from, {}), (page) => page.InternetGateways),
    routeTables: () => all(ec2.paginateDescribeRouteTables(from, {}), (page) => page.RouteTables),
    securityGroups: () => all(ec2.paginateDescribeSecurityGroups(from, {}), (page) => page.SecurityGroups),
    networkInterfaces: () => all(ec2.paginateDescribeNetworkInterfaces(from, {}), (page) => page.NetworkInterfaces),
    volumes: () => all(ec2.paginateDescribeVolumes(from, {}), (page) => page.Volumes),
    launchTemplates: () => all(ec2.paginateDescribeLaunchTemplates(from, {}), (page) => page.LaunchTemplates),
    addresses: async () => (await client.describeAddresses({})).Addresses,
    // AWS goes on listing these for a while after their end.
    vpcEndpoints: async () =>
      (await client.describeVpcEndpoints({})).VpcEndpoints?.filter(({ State }) => State !== 'deleted'),
    natGateways: () =>
      all(ec2.paginateDescribeNatGateways(from, {}), (page) =>
        page.NatGateways?.filter(({ State }) => State !== 'deleted' && State !== 'failed'),
      ),
    instances: () =>
      all(ec2.paginateDescribeInstances(from, {}), (page) =>
        page.Reservations?.flatMap((each) => each.Instances ?? []).filter(({ State }) => State?.Name !== 'terminated'),
      ),
  });
}

async function listGroups({ autoScaling: client }: Clients) {
  return {
    autoScalingGroups: await all(paginateDescribeAutoScalingGroups({ client }, {}), (page) => page.AutoScalingGroups),
  };
}

async function listLoadBalancers({ elb: classic, elbv2: client }: Clients) {
  const tags = async (arn = '') => (await client.describeTags({ ResourceArns: [arn] })).TagDescriptions?.[0]?.Tags;
  return {
    loadBalancers: await detailed(
      await all(elbv2.paginateDescribeLoadBalancers({ client }, {}), (page) => page.LoadBalancers),
      async ({ LoadBalancerArn }) => ({
        Tags: await tags(LoadBalancerArn),
        Listeners: (await client.describeListeners({ LoadBalancerArn })).Listeners,
      }),
    ),
    targetGroups: await detailed(
      await all(elbv2.paginateDescribeTargetGroups({ client }, {}), (page) => page.TargetGroups),
      async ({ TargetGroupArn }) => ({
        Tags: await tags(TargetGroupArn),
        Attributes: (await client.describeTargetGroupAttributes({ TargetGroupArn })).Attributes,
        Targets: (await client.describeTargetHealth({ TargetGroupArn })).TargetHealthDescriptions?.map((t) => t.Target),
      }),
    ),
    classicLoadBalancers: await detailed(
      await all(elb.paginateDescribeLoadBalancers({ client: classic }, {}), (page) => page.LoadBalancerDescriptions),
      async ({ LoadBalancerName = '' }) => ({
        Tags: (await classic.describeTags({ LoadBalancerNames: [LoadBalancerName] })).TagDescriptions?.[0]?.Tags,
      }),
    ),
  };
}

function listIam({ iam: client }: Clients, wanted: Wanted) {
  return listWanted(wanted, {
    roles: async () =>
      detailed(
        // A service-linked role belongs to the account, whoever's call brought it about.
        await all(iam.paginateListRoles({ client }, {}), (page) =>
          page.Roles?.filter(({ Path }) => !Path?.startsWith('/aws-service-role/')),
        ),
        async ({ RoleName }) => ({
          Tags: (await client.listRoleTags({ RoleName })).Tags,
          InlinePolicies: (await client.listRolePolicies({ RoleName })).PolicyNames,
          AttachedPolicies: (await client.listAttachedRolePolicies({ RoleName })).AttachedPolicies,
        }),
      ),
    instanceProfiles: async () =>
      detailed(
        await all(iam.paginateListInstanceProfiles({ client }, {}), (page) => page.InstanceProfiles),
        async ({ InstanceProfileName }) => ({
          Tags: (await client.getInstanceProfile({ InstanceProfileName })).InstanceProfile?.Tags,
        }),
      ),
    policies: () => all(iam.paginateListPolicies({ client }, { Scope: 'Local' }), (page) => page.Policies),
    identityProviders: async () => (await client.listOpenIDConnectProviders({})).OpenIDConnectProviderList,
  });
}

async function listDns({ route53: client }: Clients) {
  const account = { hostedZones: [] as object[], records: [] as object[], zoneAssociations: [] as object[] };
  for (const { Id, Name, Config } of await all(paginateListHostedZones({ client }, {}), (page) => page.HostedZones)) {
    account.hostedZones.push({ Id, Name, Config });
    const { VPCs = [] } = await client.getHostedZone({ Id });
    account.zoneAssociations.push(...VPCs.map((vpc) => ({ Zone: Id, ...vpc })));
    let start = {};
    for (let more: boolean | undefined = true; more; ) {
      const page = await client.listResourceRecordSets({ HostedZoneId: Id, ...start });
      account.records.push(...(page.ResourceRecordSets ?? []).map((record) => ({ Zone: Id, ...record })));
      start = { StartRecordName: page.NextRecordName, StartRecordType: page.NextRecordType };
      more = page.IsTruncated;
    }
  }
  return account;
}

async function listBuckets({ s3: client }: Clients) {
  const buckets = ((await client.listBuckets({})).Buckets ?? []).map(({ Name }) => ({ Bucket: Name }));
  const objects = [];
  for (const { Bucket } of buckets) {
    const contents = await all(paginateListObjectsV2({ client }, { Bucket }), (page) => page.Contents);
    objects.push(...contents.map(({ Key }) => ({ Bucket, Key })));
  }
  return { buckets, objects };
}

/** Not those of the stack's own functions. */
async function listLogGroups({ logs }: Clients) {
  const { logGroups } = await logs.describeLogGroups({ logGroupNamePrefix: '/slipway/' });
  return { logGroups: logGroups.map(({ logGroupName, retentionInDays }) => ({ logGroupName, retentionInDays })) };
}

/** Plain data with every list sorted, since AWS promises no order. */
function canonical(value: unknown, edit = (_key: string, each: unknown) => each) {
  return JSON.parse(JSON.stringify(value), (key, each) => {
    if (Array.isArray(each)) each.sort((a, b) => JSON.stringify(a).localeCompare(JSON.stringify(b)));
    return edit(key, each);
  });
}

const kept = new Map<string, Clients>();

/** Kept, so that a thousand listings do not open a thousand connections. */
function clientsFor(endpoint: string, region: string): Clients {
  const clients = kept.get(endpoint + region) ?? clientsOf(endpoint, region);
  kept.set(endpoint + region, clients);
  return clients;
}

/**
 * Everything in the account, by kind, through AWS's ordinary APIs. It signs as the local cloud itself, so that no
 * fault or read lag hides a leak and the call log stays the product's.
 */
export async function listAccount(
  endpoint = process.env.AWS_ENDPOINT_URL ?? '',
  region = process.env.AWS_REGION ?? 'us-east-1',
  /** Only these kinds, which is much quicker. */
  only?: string[],
): Promise<Account> {
  const clients = clientsFor(endpoint, region);
  const wanted = (...kinds: string[]) => !only || kinds.some((kind) => only.includes(kind));
  const parts = await Promise.all([
    listEc2(clients, wanted),
    wanted('autoScalingGroups') && listGroups(clients),
    wanted('loadBalancers', 'targetGroups', 'classicLoadBalancers') && listLoadBalancers(clients),
    listIam(clients, wanted),
    wanted('hostedZones', 'records', 'zoneAssociations') && listDns(clients),
    wanted('logGroups') && listLogGroups(clients),
    wanted('buckets', 'objects') && listBuckets(clients),
  ]);
  const kinds = parts.flatMap((part) => Object.entries(part || {}));
  return canonical(Object.fromEntries(kinds.filter(([kind]) => wanted(kind))));
}

/** The entries of `account` that `other` lacks or has otherwise. Empty both ways if the two are equal. */
export function beyond(account: Account, other: Account): Account {
  const kinds = Object.entries(account).map(([kind, items]) => {
    const known = new Set(other[kind]?.map((item) => JSON.stringify(item)));
    return [kind, items.filter((item) => !known.has(JSON.stringify(item)))] as const;
  });
  return Object.fromEntries(kinds.filter(([, items]) => items.length > 0));
}

const DIFFERS_BY_RUN =
  /(Ids?|Arns?|ARN|Name|Time|Timestamp|Date|Token|IpAddress|PublicIp|PrivateIp|MacAddress|Description|Document|VPCZoneIdentifier|CreatedAt|Groups|Zone)$/;
const CHOSEN_BY_AWS = new Set(['instances', 'networkInterfaces', 'volumes']);

/**
 * What two runs of one spec have in common: the same things with the same settings, without ids, names, addresses and
 * times. Each thing keeps its `slipway:resource` tag. Bucket keys are left out.
 */
export function shapeOf({ objects: _, ...account }: Account): Account {
  const shape = (kind: string, { Tags, TagSet, ...item }: Record<string, unknown>) => {
    const tags = (Tags ?? TagSet ?? []) as { Key: string; Value: string }[];
    const resource = tags.find(({ Key }) => Key === 'slipway:resource')?.Value;
    const settings = canonical(item, (key, value) => {
      if (key === 'AvailabilityZone' && CHOSEN_BY_AWS.has(kind)) return undefined;
      if (key === 'AvailableIpAddressCount' || key === 'Tags' || key === 'InlinePolicies') return undefined;
      // A listener has one action, whose place a client may or may not state.
      if (key === 'Order') return undefined;
      if (key === 'CidrIp' && String(value).endsWith('/32')) return 'one address';
      return key !== 'AvailabilityZone' && DIFFERS_BY_RUN.test(key) ? undefined : value;
    });
    return { resource, ...settings };
  };
  const kinds = Object.entries(account).map(([kind, items]) => [kind, items.map((item) => shape(kind, item))]);
  return canonical(Object.fromEntries(kinds));
}
