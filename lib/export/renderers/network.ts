import { internetGateway } from '../../resources/network/internet-gateway';
import { natAddress } from '../../resources/network/nat-address';
import { natGateway } from '../../resources/network/nat-gateway';
import { route } from '../../resources/network/route';
import { associationOf, routeTable } from '../../resources/network/route-table';
import { s3Endpoint } from '../../resources/network/s3-endpoint';
import { type SubnetProps, subnet } from '../../resources/network/subnet';
import { subnetTag } from '../../resources/network/subnet-tag';
import { vpc } from '../../resources/network/vpc';
import { isRef } from '../../resources/shared/refs';
import { contains } from '../../spec/values/cidr';
import type { Value } from './hcl';
import { restOfKey } from './names';
import { type Renderer, renderer, type Scope } from './renderer';

const FURTHER_RANGE = 'aws_vpc_ipv4_cidr_block_association';
const ROUTE_TARGETS = {
  'internet-gateway': 'gateway_id',
  'nat-gateway': 'nat_gateway_id',
  'transit-gateway': 'transit_gateway_id',
};

/** A subnet in one of the VPC's further ranges must wait for that range. */
function vpcOfSubnet({ vpcId, cidr }: SubnetProps, { cluster, value, part }: Scope<unknown>): Value {
  const range = cluster.resolved.cidrs.slice(1).find((each) => contains(each, cidr));
  return range && isRef(vpcId) ? part(vpcId, { type: FURTHER_RANGE, name: range }, 'vpc_id') : value(vpcId);
}

export const networkRenderers: Renderer[] = [
  renderer(vpc, {
    type: 'aws_vpc',
    render: ({ cidr, additionalCidrs, tags }, { own, seen }) => ({
      body: { cidr_block: cidr, enable_dns_support: true, enable_dns_hostnames: true, tags },
      parts: additionalCidrs.map((range) => ({
        type: FURTHER_RANGE,
        name: range,
        body: { vpc_id: own('id'), cidr_block: range },
        importId: seen?.item.CidrBlockAssociationSet?.find(
          ({ CidrBlock, CidrBlockState }) => CidrBlock === range && CidrBlockState?.State === 'associated',
        )?.AssociationId,
      })),
    }),
  }),

  renderer(subnet, {
    type: 'aws_subnet',
    render: (props, scope) => ({
      body: {
        vpc_id: vpcOfSubnet(props, scope),
        availability_zone: props.zone,
        cidr_block: props.cidr,
        map_public_ip_on_launch: props.publicAddresses,
        tags: props.tags,
      },
    }),
  }),

  renderer(subnetTag, {
    type: 'aws_ec2_tag',
    render: ({ subnetId, tagKey, tagValue }) => ({
      body: { resource_id: subnetId, key: tagKey, value: tagValue },
      importId: `${subnetId},${tagKey}`,
    }),
  }),

  renderer(internetGateway, {
    type: 'aws_internet_gateway',
    render: ({ vpcId, tags }, { value }) => ({ body: { vpc_id: value(vpcId), tags } }),
  }),

  renderer(natAddress, {
    type: 'aws_eip',
    name: (_props, zone) => `nat-${zone}`,
    attributes: { id: 'allocation_id', publicIp: 'public_ip' },
    render: ({ tags }) => ({ body: { domain: 'vpc', tags } }),
  }),

  renderer(natGateway, {
    type: 'aws_nat_gateway',
    render: ({ subnetId, allocationId, tags }, { value }) => ({
      body: { subnet_id: value(subnetId), allocation_id: value(allocationId), tags },
    }),
  }),

  renderer(routeTable, {
    type: 'aws_route_table',
    render: ({ vpcId, subnetIds, tags }, { value, known, own, seen }) => ({
      body: { vpc_id: value(vpcId), tags },
      parts: subnetIds.map((id) => ({
        type: 'aws_route_table_association',
        name: subnetIds.length === 1 ? undefined : restOfKey(isRef(id) ? id.ref : id) || known(id),
        body: { route_table_id: own('id'), subnet_id: value(id) },
        importId: seen && associationOf(seen.item, known(id)) && `${known(id)}/${seen.id}`,
      })),
    }),
  }),

  renderer(route, {
    type: 'aws_route',
    render: ({ routeTableId, destination, target }, { value, seen }) => ({
      body: {
        route_table_id: value(routeTableId),
        destination_cidr_block: destination,
        [ROUTE_TARGETS[target.type]]: value(target.id),
      },
      importId: `${seen?.id}_${destination}`,
    }),
  }),

  renderer(s3Endpoint, {
    type: 'aws_vpc_endpoint',
    render: ({ vpcId, serviceName, routeTableIds, tags }, { value }) => ({
      body: {
        vpc_id: value(vpcId),
        service_name: serviceName,
        vpc_endpoint_type: 'Gateway',
        route_table_ids: routeTableIds.map(value),
        tags,
      },
    }),
  }),
];
