// Turns `network.subnetIds` into a VPC and its subnets, before anything else reads the spec.
import type { RouteTable } from '@aws-sdk/client-ec2';
import { routeTableKind, subnets } from '../../resources/network/kinds';
import { defaultRoute } from '../../resources/network/route';
import { tableOfSubnet } from '../../resources/network/route-table';
import { filter, listEc2 } from '../../resources/shared/ec2-kind';
import { formatPath } from '../../spec/problems';
import type { Cluster, SubnetSpec } from '../../spec/schema';
import { specRefusal } from '../record/refusal';

function typeOf(id: string, tables: RouteTable[]): SubnetSpec['type'] {
  const table = tableOfSubnet(tables, id);
  return table && defaultRoute(table)?.GatewayId?.startsWith('igw-') ? 'public' : 'private';
}

export async function expandSubnetIds(cluster: Cluster): Promise<Cluster> {
  const { subnetIds: ids, ...network } = cluster.spec.network;
  if (!ids) return cluster;
  const all = await listEc2(subnets, [filter('subnet-id', ...ids)]);
  const found = ids.map((id) => ({ id, subnet: all.find((each) => each.id === id)?.item }));
  const vpcId = network.vpcId ?? found.find(({ subnet }) => subnet)?.subnet?.VpcId;
  const problems = found.flatMap(({ id, subnet }, index) => {
    const message = subnet ? `${id} is in ${subnet.VpcId}, not in ${vpcId}` : `${id} does not exist in this region`;
    return subnet && subnet.VpcId === vpcId ? [] : [{ path: `spec.network.subnetIds[${index}]`, message }];
  });
  if (!vpcId || problems.length > 0) throw specRefusal(problems);

  const tables = (await listEc2(routeTableKind, [filter('vpc-id', vpcId)])).map(({ item }) => item);
  const borrowed = found.map(({ id, subnet }) => ({
    name: id,
    id,
    zone: subnet?.AvailabilityZone,
    type: typeOf(id, tables),
  }));
  const spec = { ...cluster.spec, network: { ...network, vpcId, subnets: [...network.subnets, ...borrowed] } };
  // Loaded late, so that the API's other routes do not wait for the schema.
  const { validateCluster } = await import('../../spec/read/validate');
  const { cluster: expanded, findings } = validateCluster({ ...cluster, spec });
  if (!expanded) throw specRefusal(findings.map(({ path, message }) => ({ path: formatPath(path), message })));
  return expanded;
}
