// Whether machines in a borrowed VPC will have a way out. They download everything that they run.
import { DescribeTransitGatewayVpcAttachmentsCommand, type Route, type RouteTable } from '@aws-sdk/client-ec2';
import { ec2 } from '../../aws/ec2';
import { emptyAnswer } from '../../aws/errors';
import { natGateways, routeTableKind } from '../../resources/network/kinds';
import { defaultRoute } from '../../resources/network/route';
import { tableOfSubnet } from '../../resources/network/route-table';
import { filter, findEc2, listEc2 } from '../../resources/shared/ec2-kind';
import { allPages } from '../../resources/shared/pages';
import type { ClusterSpec, SubnetSpec } from '../../spec/schema';
import { tryCheck } from './findings';
import type { Findings } from './types';

async function gatewayProblem(id: string, vpcId: string): Promise<string | undefined> {
  if (id.startsWith('nat-')) {
    const gateway = (await findEc2(natGateways, id))?.item;
    if (gateway?.VpcId !== vpcId) return `${vpcId} has no NAT gateway ${id}`;
    return ['available', 'pending'].includes(gateway.State ?? '') ? undefined : `${id} is ${gateway.State}`;
  }
  const attachments = await allPages(async (NextToken) => {
    const Filters = [filter('transit-gateway-id', id), filter('vpc-id', vpcId)];
    const reply = await ec2().send(new DescribeTransitGatewayVpcAttachmentsCommand({ Filters, NextToken }));
    return { items: reply.TransitGatewayVpcAttachments, next: reply.NextToken };
  });
  return attachments.some(({ State }) => State === 'available') ? undefined : `${id} is not attached to ${vpcId}`;
}

function liveRoute(table: RouteTable | undefined): Route | undefined {
  const route = table && defaultRoute(table);
  return route?.State === 'blackhole' ? undefined : route;
}

function checkRoutes(
  spec: ClusterSpec,
  subnet: SubnetSpec,
  path: string,
  table: RouteTable | undefined,
  findings: Findings,
): void {
  const route = liveRoute(table);
  const toInternet = route?.GatewayId?.startsWith('igw-');
  const about = `${subnet.id} (route table ${table?.RouteTableId ?? 'unknown'})`;
  const report = (message: string): number => findings.problems.push({ path, message });

  if (subnet.type === 'public') {
    // Public traffic may pass a firewall's endpoint on its way to the internet gateway.
    if (!toInternet && !route?.GatewayId?.startsWith('vpce-'))
      report(`${about} is not public: it has no default route to an internet gateway`);
  } else if (toInternet) {
    report(
      `${about} routes to an internet gateway, which machines without public addresses cannot use: give it type "public"`,
    );
  } else if (!route && spec.network.egress === 'external') {
    findings.notes.push(
      `${about} has no default route. Its machines must reach AWS and their downloads some other way.`,
    );
  } else if (!route) {
    report(
      `${about} has no working default route, so its machines could download nothing. Add one, or set spec.network.egress to "external"`,
    );
  } else if (subnet.egress && subnet.egress !== (route.NatGatewayId ?? route.TransitGatewayId)) {
    report(`${about} does not route to ${subnet.egress}, and Slipway does not change the routes of your subnets`);
  }
}

/** `existing` are the ids of the subnets that the VPC really has. Gives the ids of their tables that lead nowhere. */
export async function checkEgress(
  spec: ClusterSpec,
  vpcId: string,
  existing: string[],
  findings: Findings,
): Promise<(string | undefined)[]> {
  const listed = spec.network.subnets.map((subnet, index) => ({ subnet, path: `spec.network.subnets[${index}]` }));
  for (const { subnet, path } of listed) {
    const { egress } = subnet;
    if (!egress) continue;
    await tryCheck(findings, `the gateway ${egress}`, async () => {
      const message = await gatewayProblem(egress, vpcId);
      if (message) findings.problems.push({ path: `${path}.egress`, message });
    });
  }
  const borrowed = listed.filter(({ subnet }) => subnet.id && existing.includes(subnet.id));
  const closed: (string | undefined)[] = [];
  if (!borrowed.length) return closed;
  await tryCheck(findings, 'the routes of your subnets', async () => {
    const tables = (await listEc2(routeTableKind, [filter('vpc-id', vpcId)])).map(({ item }) => item);
    // Every VPC has at least its main table.
    if (!tables.length) throw emptyAnswer('DescribeRouteTables');
    for (const { subnet, path } of borrowed) {
      const table = tableOfSubnet(tables, subnet.id);
      checkRoutes(spec, subnet, `${path}.id`, table, findings);
      if (subnet.type === 'private' && !liveRoute(table)) closed.push(table?.RouteTableId);
    }
  });
  return closed;
}
