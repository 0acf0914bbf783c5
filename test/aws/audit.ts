// Looks for what a cluster left behind, with ordinary clients and none of Slipway's own listings.
import { AutoScaling, paginateDescribeAutoScalingGroups } from '@aws-sdk/client-auto-scaling';
import {
  EC2,
  paginateDescribeLaunchTemplates,
  paginateDescribeTags,
  paginateDescribeVpcEndpoints,
} from '@aws-sdk/client-ec2';
import * as elb from '@aws-sdk/client-elastic-load-balancing';
import * as elbv2 from '@aws-sdk/client-elastic-load-balancing-v2';
import { IAM, paginateListInstanceProfiles, paginateListRoles } from '@aws-sdk/client-iam';
import { paginateListObjectsV2, S3 } from '@aws-sdk/client-s3';

async function all(pages, field: string) {
  const items = [];
  for await (const page of pages) items.push(...(page[field] ?? []));
  return items;
}

/** By the prefix of an id: the call that lists it, its filter, and the reply's field. */
const LISTINGS = {
  i: ['describeInstances', 'instance-id', 'Reservations'],
  nat: ['describeNatGateways', 'nat-gateway-id', 'NatGateways'],
  vpc: ['describeVpcs', 'vpc-id', 'Vpcs'],
  sgr: ['describeSecurityGroupRules', 'security-group-rule-id', 'SecurityGroupRules'],
  subnet: ['describeSubnets', 'subnet-id', 'Subnets'],
  sg: ['describeSecurityGroups', 'group-id', 'SecurityGroups'],
  igw: ['describeInternetGateways', 'internet-gateway-id', 'InternetGateways'],
  rtb: ['describeRouteTables', 'route-table-id', 'RouteTables'],
  eipalloc: ['describeAddresses', 'allocation-id', 'Addresses'],
  eni: ['describeNetworkInterfaces', 'network-interface-id', 'NetworkInterfaces'],
  vol: ['describeVolumes', 'volume-id', 'Volumes'],
};

/** Tags can outlast what they were on, so each thing is asked for by its id. One of an unknown type counts as left. */
async function exists(ec2: EC2, { ResourceId }) {
  const prefix = ResourceId.split('-')[0];
  if (prefix === 'lt') {
    const templates = await all(paginateDescribeLaunchTemplates({ client: ec2 }, {}), 'LaunchTemplates');
    return templates.some(({ LaunchTemplateId }) => LaunchTemplateId === ResourceId);
  }
  if (prefix === 'vpce') {
    const endpoints = await all(paginateDescribeVpcEndpoints({ client: ec2 }, {}), 'VpcEndpoints');
    return endpoints.some(({ VpcEndpointId, State }) => VpcEndpointId === ResourceId && !/^deleted$/i.test(State));
  }
  if (!LISTINGS[prefix]) return true;
  const [call, Name, field] = LISTINGS[prefix];
  const reply = await ec2[call]({ [prefix === 'nat' ? 'Filter' : 'Filters']: [{ Name, Values: [ResourceId] }] });
  const items = (reply[field] ?? []).flatMap((item) => item.Instances ?? item);
  return items.some(({ State }) => !['terminated', 'deleted'].includes(State?.Name ?? State));
}

async function inEc2(clusterId: string) {
  const client = new EC2();
  const tagged = (Filters) => all(paginateDescribeTags({ client }, { Filters }), 'Tags');
  const tags = [
    ...(await tagged([{ Name: 'value', Values: [clusterId] }])),
    ...(await tagged([{ Name: 'key', Values: [`kubernetes.io/cluster/${clusterId}`] }])),
  ];
  const live = await Promise.all(tags.map((tag) => exists(client, tag)));
  return tags.filter((_, index) => live[index]).map(({ ResourceId }) => ResourceId);
}

/** A Service's load balancer has a name that tells nothing. */
async function classicBalancers(clusterId: string) {
  const client = new elb.ElasticLoadBalancing();
  const left = [];
  for (const { LoadBalancerName } of await all(
    elb.paginateDescribeLoadBalancers({ client }, {}),
    'LoadBalancerDescriptions',
  )) {
    const { TagDescriptions } = await client.describeTags({ LoadBalancerNames: [LoadBalancerName] });
    if (JSON.stringify(TagDescriptions).includes(clusterId)) left.push(LoadBalancerName);
  }
  return left;
}

/** Every name and ARN of ours holds the cluster's id, or at least this, its random end. */
export const markOf = (clusterId: string) => clusterId.split('-').at(-1);

export async function leftoversOf(clusterId: string, Bucket: string) {
  const [balancers, iam] = [{ client: new elbv2.ElasticLoadBalancingV2() }, { client: new IAM() }];
  const names = [
    ...(await all(paginateDescribeAutoScalingGroups({ client: new AutoScaling() }, {}), 'AutoScalingGroups')).map(
      (each) => each.AutoScalingGroupName,
    ),
    ...(await all(elbv2.paginateDescribeLoadBalancers(balancers, {}), 'LoadBalancers')).map(
      (each) => each.LoadBalancerArn,
    ),
    ...(await all(elbv2.paginateDescribeTargetGroups(balancers, {}), 'TargetGroups')).map(
      (each) => each.TargetGroupArn,
    ),
    ...(await all(paginateListRoles(iam, {}), 'Roles')).map((each) => each.Arn),
    ...(await all(paginateListInstanceProfiles(iam, {}), 'InstanceProfiles')).map((each) => each.Arn),
    ...(await iam.client.listOpenIDConnectProviders({})).OpenIDConnectProviderList.map((each) => each.Arn),
    ...(await all(paginateListObjectsV2({ client: new S3() }, { Bucket }), 'Contents')).map(
      (each) => `s3://${Bucket}/${each.Key}`,
    ),
  ];
  const named = names.filter((name) => name.includes(markOf(clusterId)));
  return [...new Set([...(await inEc2(clusterId)), ...(await classicBalancers(clusterId)), ...named])];
}

const COSTLY = {
  'an instance': /^i-/,
  'a NAT gateway': /^nat-/,
  'an Elastic IP address': /^eipalloc-/,
  'a volume': /^vol-/,
  "the API's load balancer": /:loadbalancer\/net\//,
};

/** What the audit of a running cluster must have listed, and has not. `made` is what Kubernetes is known to have made. */
export function unseenIn(listed: string[], made: string[]) {
  const kinds = Object.entries(COSTLY).filter(([, pattern]) => !listed.some((each) => pattern.test(each)));
  return [...kinds.map(([kind]) => kind), ...made.filter((id) => !listed.includes(id))];
}
