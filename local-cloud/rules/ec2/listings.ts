import { type Call, list, structures, withParams } from '../../endpoint/call';
import { elements, text, type Xml } from '../../endpoint/xml';

/** How one kind of EC2 resource is created and listed. */
export interface Listing {
  create: string;
  describe: string;
  /** The parameter that asks for some by id. */
  idParameter: string;
  /** Where the reply lists them. */
  items: string;
  idField: string;
  notFound: string;
}

function listing(noun: string, notFound: string, changes: Partial<Listing> = {}): Listing {
  const field = noun.charAt(0).toLowerCase() + noun.slice(1);
  return {
    create: `Create${noun}`,
    describe: `Describe${noun}s`,
    idParameter: `${noun}Id`,
    items: `${field}Set.item`,
    idField: `${field}Id`,
    notFound,
    ...changes,
  };
}

export const LISTINGS: Listing[] = [
  listing('Vpc', 'InvalidVpcID.NotFound'),
  listing('Subnet', 'InvalidSubnetID.NotFound'),
  listing('InternetGateway', 'InvalidInternetGatewayID.NotFound'),
  listing('RouteTable', 'InvalidRouteTableID.NotFound'),
  listing('NatGateway', 'NatGatewayNotFound'),
  listing('VpcEndpoint', 'InvalidVpcEndpointId.NotFound'),
  listing('NetworkInterface', 'InvalidNetworkInterfaceID.NotFound'),
  listing('Volume', 'InvalidVolume.NotFound'),
  listing('LaunchTemplate', 'InvalidLaunchTemplateId.NotFound', { items: 'launchTemplates.item' }),
  listing('SecurityGroup', 'InvalidGroup.NotFound', {
    idParameter: 'GroupId',
    items: 'securityGroupInfo.item',
    idField: 'groupId',
  }),
  listing('Allocation', 'InvalidAllocationID.NotFound', {
    create: 'AllocateAddress',
    describe: 'DescribeAddresses',
    items: 'addressesSet.item',
  }),
  listing('Instance', 'InvalidInstanceID.NotFound', {
    create: 'RunInstances',
    items: 'reservationSet.item.instancesSet.item',
  }),
];

export interface Filter {
  name: string;
  values: string[];
}

export function filtersOf({ params }: Call): Filter[] {
  return structures(params, 'Filter').map((filter) => ({ name: filter.Name ?? '', values: list(filter, 'Value') }));
}

export function withFilters(call: Call, filters: Filter[]): Call {
  const fields = filters.flatMap(({ name, values }, index) => [
    [`Filter.${index + 1}.Name`, name],
    ...values.map((value, position) => [`Filter.${index + 1}.Value.${position + 1}`, value]),
  ]);
  return withParams(call, { Filter: undefined, ...Object.fromEntries(fields) });
}

export function tagsIn(item: Xml): Record<string, string> {
  return Object.fromEntries(elements(item, 'tagSet.item').map((tag) => [text(tag, 'key'), text(tag, 'value')]));
}
