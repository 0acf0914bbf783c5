// Which gateways and route tables a cluster's subnets call for. Pure.
import type { ResolvedNetwork, ResolvedSubnet } from '../../store/table/records';
import { type Blueprint, type Ref, ref } from '../shared/resource';

export type Network = Pick<Blueprint, 'spec'> & { resolved: ResolvedNetwork };

export type RouteTarget = { type: 'internet-gateway' | 'nat-gateway' | 'transit-gateway'; id: Ref | string };

export interface RouteTableLayout {
  name: string;
  /** For people: "the public subnets". */
  serves: string;
  subnets: ResolvedSubnet[];
  /** Absent where the user sees to the way out. */
  target?: RouteTarget;
}

export function ownSubnets({ resolved }: Network, type?: ResolvedSubnet['type']): ResolvedSubnet[] {
  return resolved.subnets.filter((subnet) => !subnet.id && (!type || subnet.type === type));
}

export function ownsInternetGateway(network: Network): boolean {
  return !network.spec.network.vpcId && ownSubnets(network, 'public').length > 0;
}

export function wantsNat({ spec }: Network, subnet: ResolvedSubnet): boolean {
  return (
    subnet.type === 'private' && !subnet.id && !subnet.egress && ['nat', 'single-nat'].includes(spec.network.egress)
  );
}

/** The public subnet whose NAT gateway serves this one. */
function natHost(network: Network, subnet: ResolvedSubnet): ResolvedSubnet | undefined {
  if (!wantsNat(network, subnet)) return undefined;
  const hosts = network.resolved.subnets.filter(({ type }) => type === 'public');
  const sameZone = network.spec.network.egress === 'nat' ? hosts.find(({ zone }) => zone === subnet.zone) : undefined;
  return sameZone ?? hosts[0];
}

/** The public subnets that get a NAT gateway: at most one in a zone. */
export function natHosts(network: Network): ResolvedSubnet[] {
  return [...new Set(network.resolved.subnets.flatMap((subnet) => natHost(network, subnet) ?? []))];
}

function privateTarget(network: Network, subnet: ResolvedSubnet): RouteTarget | undefined {
  if (subnet.egress?.startsWith('nat-')) return { type: 'nat-gateway', id: subnet.egress };
  if (subnet.egress?.startsWith('tgw-')) return { type: 'transit-gateway', id: subnet.egress };
  const host = natHost(network, subnet);
  return host && { type: 'nat-gateway', id: ref(`nat-gateway/${host.zone}`) };
}

/** One table for our public subnets, and one for each private one. A borrowed subnet keeps its own. */
export function routeTables(network: Network): RouteTableLayout[] {
  const gateway = ownsInternetGateway(network) ? ref('internet-gateway') : network.resolved.internetGatewayId;
  const tables: RouteTableLayout[] = [
    {
      name: 'public',
      serves: 'the public subnets',
      subnets: ownSubnets(network, 'public'),
      target: gateway ? { type: 'internet-gateway', id: gateway } : undefined,
    },
    ...ownSubnets(network, 'private').map((subnet) => ({
      name: `of-${subnet.name}`,
      serves: `subnet ${subnet.name}`,
      subnets: [subnet],
      target: privateTarget(network, subnet),
    })),
  ];
  return tables.filter(({ subnets }) => subnets.length > 0);
}
