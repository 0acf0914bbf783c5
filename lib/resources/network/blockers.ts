// What someone else has put in the way of a teardown.

import { DescribeInstancesCommand, type Filter, type NetworkInterface } from '@aws-sdk/client-ec2';
import { ec2 } from '../../aws/ec2';
import { unless } from '../../aws/errors';
import type { Permission } from '../../aws/permission';
import { type Ec2Seen, filter, listEc2 } from '../shared/ec2-kind';
import { wasLaunchedByGroup } from '../shared/group-launches';
import { together } from '../shared/pages';
import { anywhere } from '../shared/permissions';
import type { Blocker } from '../shared/removal';
import type { ReadContext } from '../shared/resource';
import { CLUSTER_ID_TAG, kubernetesTag, tagMap } from '../shared/tags';
import { internetGateways, networkInterfaces, routeTableKind, securityGroups, subnets } from './kinds';

const MAX_NAMED = 10;

export const blockerPermission: Permission = anywhere(
  'ec2:DescribeInstances',
  'ec2:DescribeInternetGateways',
  'ec2:DescribeNetworkInterfaces',
  'ec2:DescribeRouteTables',
  'ec2:DescribeSecurityGroups',
  'ec2:DescribeSubnets',
);

function isForeign({ cluster }: ReadContext, { tags }: { tags: Record<string, string> }): boolean {
  return tags[CLUSTER_ID_TAG] !== cluster.id && tags[kubernetesTag(cluster.id)] !== 'owned';
}

/** Whether the instance is someone else's and will stay. */
export async function isForeignInstance(context: ReadContext, id: string): Promise<boolean> {
  const call = ec2().send(new DescribeInstancesCommand({ InstanceIds: [id] }));
  const instance = (await unless(call, 'InvalidInstanceID.NotFound'))?.Reservations?.[0]?.Instances?.[0];
  if (!instance || ['shutting-down', 'terminated'].includes(instance.State?.Name ?? '')) return false;
  const tags = tagMap(instance.Tags);
  return tags[CLUSTER_ID_TAG] !== context.cluster.id || !wasLaunchedByGroup(tags);
}

export async function interfaceBlockers(context: ReadContext, seen: Ec2Seen<NetworkInterface>): Promise<Blocker[]> {
  const { Attachment, Description, RequesterManaged, Status } = seen.item;
  const instanceId = Attachment?.InstanceId;
  if (instanceId) {
    return (await isForeignInstance(context, instanceId)) ? [{ label: `${seen.label} of instance ${instanceId}` }] : [];
  }
  if (!isForeign(context, seen)) return [];
  const label = Description ? `${seen.label} (${Description})` : seen.label;
  return [{ label, mayClear: RequesterManaged || Status !== 'available' }];
}

export async function foreignInterfaces(context: ReadContext, where: Filter): Promise<Blocker[]> {
  const found = await listEc2(networkInterfaces, [where]);
  const foreignFirst = found.sort((a, b) => Number(isForeign(context, b)) - Number(isForeign(context, a)));
  return (await together(foreignFirst.slice(0, MAX_NAMED).map((seen) => interfaceBlockers(context, seen)))).flat();
}

export async function securityGroupBlockers(context: ReadContext, id: string): Promise<Blocker[]> {
  const [interfaces, inbound, outbound] = await Promise.all([
    foreignInterfaces(context, filter('group-id', id)),
    listEc2(securityGroups, [filter('ip-permission.group-id', id)]),
    listEc2(securityGroups, [filter('egress.ip-permission.group-id', id)]),
  ]);
  const naming = new Set(
    [...inbound, ...outbound].filter((seen) => isForeign(context, seen)).map(({ label }) => label),
  );
  return [...interfaces, ...[...naming].map((label) => ({ label: `a rule of ${label}` }))];
}

export async function vpcBlockers(context: ReadContext, id: string): Promise<Blocker[]> {
  const inVpc = [filter('vpc-id', id)];
  const [groups, tables, ranges, gateways] = await Promise.all([
    listEc2(securityGroups, inVpc),
    listEc2(routeTableKind, inVpc),
    listEc2(subnets, inVpc),
    listEc2(internetGateways, [filter('attachment.vpc-id', id)]),
  ]);
  const foreign = [
    ...groups.filter(({ item }) => item.GroupName !== 'default'),
    ...tables.filter(({ item }) => !item.Associations?.some(({ Main }) => Main)),
    ...ranges,
    ...gateways,
  ].filter((seen) => isForeign(context, seen));
  if (foreign.length) return foreign.map(({ label }) => ({ label }));
  return [{ label: 'a gateway endpoint, network ACL, VPN gateway or other attachment', mayClear: true }];
}
