import { regionOfZone } from '../../spec/checks/network';
import { zone as zoneSchema } from '../../spec/sections/values';
import { isCidr, overlaps } from '../../spec/values/cidr';
import { zonesOf } from '../shared/cluster';
import type { ApiDraft, NetworkDraft } from '../shared/conversion';
import type { Field } from '../shared/field';
import { securityGroupsOf } from '../shared/machines';
import {
  allowedSources,
  IPV4_ONLY,
  innerRange,
  OPEN_INSIDE,
  rangeOf,
  type SubnetDraft,
  subnetFields,
} from '../shared/network';

export interface EksSubnet extends SubnetDraft {
  /** Its key in the input: a zone or a name. */
  alias?: string;
}

export interface Layout {
  /** Empty with existing subnets. */
  zones: string[];
  /** Those that the input lists. Groups add the ones that only they name. */
  subnets: EksSubnet[];
  borrows: boolean;
  /** The keys of all the listed subnets, with those that could not be carried. */
  aliases: string[];
  /** A group runs in private subnets. */
  hasPrivateGroup?: boolean;
}

export const NEEDS_ID = 'eksctl finds this subnet by its zone or range, and Slipway needs its id';

/** Where an account does not have the zones a, b and c. */
const ZONE_LETTERS: Record<string, string> = { 'ap-northeast-1': 'acd', 'ca-central-1': 'abd', 'us-west-1': 'ac' };

export const groupsOf = (root: Field): Field[] => [
  ...root.at('nodeGroups').items(),
  ...root.at('managedNodeGroups').items(),
];

function readSubnets(vpc: Field): EksSubnet[] {
  return (['public', 'private'] as const).flatMap((type) =>
    vpc
      .at(`subnets.${type}`)
      .entries()
      .flatMap((field) => {
        const given = field.at('az').text() ?? (zoneSchema.safeParse(field.key).success ? field.key : undefined);
        const id = field.at('id').text();
        if (!id && vpc.at('id').given) return field.drop(NEEDS_ID) ?? [];
        if (!given && !id) field.refuse('needs an id or an az');
        field.at('ipv6Cidr').drop(IPV4_ONLY);
        return {
          alias: field.key,
          zone: given && vpc.conversion.zone(given),
          type,
          cidr: rangeOf(field.at('cidr')),
          id,
        };
      }),
  );
}

/** eksctl picks three zones at random. Public groups need them by name, so they are picked here. */
function chooseZones(root: Field, subnets: EksSubnet[]): string[] {
  const field = root.at('availabilityZones');
  const given = zonesOf(field);
  const ofGroups = groupsOf(root).flatMap((group) => zonesOf(group.at('availabilityZones')));
  const named = [...new Set([...given, ...subnets.flatMap(({ zone }) => zone ?? []), ...ofGroups])];
  const region = root.conversion.region ?? (named[0] && regionOfZone(named[0]));
  if (!region && !root.at('metadata.region').given)
    root.at('metadata.region').refuse('is required: set it, or give --region');
  if (given.length > 0 || subnets.length > 0 || named.length >= 3) return named;
  const usual = [...(ZONE_LETTERS[region ?? ''] ?? 'abc')].map((letter) => `${region}${letter}`);
  const zones = [...new Set([...named, ...usual])].slice(0, usual.length).sort();
  field.change(`is not given, so the zones are ${zones.join(', ')}`);
  return zones;
}

export function readLayout(root: Field): Layout {
  const subnets = readSubnets(root.at('vpc'));
  const aliases = ['public', 'private'].flatMap((type) =>
    root
      .at(`vpc.subnets.${type}`)
      .entries()
      .map(({ key }) => key),
  );
  const namesIds = groupsOf(root).some((group) =>
    group
      .at('subnets')
      .texts()
      .some((name) => name.startsWith('subnet-')),
  );
  if (!subnets.some(({ id }) => id) && !namesIds)
    return { zones: chooseZones(root, subnets), subnets, aliases, borrows: root.at('vpc.id').given };
  root.at('availabilityZones').drop('the existing subnets decide the zones');
  return { zones: [], subnets, aliases, borrows: true };
}

function readEgress(root: Field, layout: Layout): NetworkDraft['egress'] {
  const field = root.at('vpc.nat.gateway');
  const gateway = field.choice('Single', 'HighlyAvailable', 'Disable');
  const isolated = root.at('privateCluster.enabled');
  if (isolated.flag()) {
    isolated.change('Slipway makes no VPC endpoints: give the machines a way to AWS, and set spec.network.mirror');
    return 'external';
  }
  if (layout.zones.length === 0) return field.drop('existing subnets keep their own routes');
  if (gateway === 'Disable') return layout.hasPrivateGroup ? 'external' : 'public';
  if (gateway === 'HighlyAvailable') return 'nat';
  return gateway ? 'single-nat' : root.conversion.byDefault('egress', 'single-nat');
}

/** After the groups, which may add subnets. */
export function readNetwork(root: Field, layout: Layout): NetworkDraft {
  const { conversion } = root;
  const vpc = root.at('vpc');
  const cidr = rangeOf(vpc.at('cidr')) ?? (layout.borrows ? undefined : conversion.byDefault('cidr', '192.168.0.0/16'));
  const settings = root.at('kubernetesNetworkConfig');
  if (settings.at('ipFamily').choice('IPv4', 'IPv6') === 'IPv6') settings.at('ipFamily').change(IPV4_ONLY);
  settings.at('serviceIPv6CIDR').drop(IPV4_ONLY);
  const services = settings.at('serviceIPv4CIDR');
  // EKS takes whichever of its two ranges is outside the VPC's block.
  const usual = cidr && isCidr(cidr) && (overlaps(cidr, '10.0.0.0/8') ? '172.20.0.0/16' : '10.100.0.0/16');
  const serviceCidr = rangeOf(services) ?? (usual ? conversion.byDefault('serviceCidr', usual) : '');
  vpc.dropEach({
    'autoAllocateIPv6 ipv6Cidr ipv6Pool extraIPv6CIDRs': IPV4_ONLY,
    hostnameType: 'Slipway decides the names of nodes',
    extraCIDRs: ['to let these ranges reach the API, add them to spec.api.allowedCidrs', 'access'],
    'sharedNodeSecurityGroup manageSharedNodeSecurityGroupRules': [
      "Slipway makes the group that nodes share; add yours to each group's securityGroups",
      'access',
    ],
    'controlPlaneSubnetIDs controlPlaneOnPrivateSubnets':
      'members run in the private subnets, unless spec.controlPlane.subnets names others',
    controlPlaneEgressMode: ['members have the same way out as the workers', 'egress'],
  });
  root
    .at('privateCluster')
    .dropEach({ 'skipEndpointCreation additionalEndpointServices': ['Slipway makes no VPC endpoints', 'egress'] });
  const subnets = layout.subnets.map(({ alias: _alias, ...subnet }) => subnet);
  return {
    cidr,
    zones: layout.zones,
    egress: readEgress(root, layout),
    ...subnetFields(vpc.at('subnets'), vpc.at('id').text(), subnets),
    serviceCidr: innerRange(services, 'serviceCidr', [cidr], serviceCidr) || undefined,
  };
}

export function readEndpoints(root: Field, { subnets, zones, borrows }: Layout): ApiDraft {
  const vpc = root.at('vpc');
  const open = vpc.at('clusterEndpoints.publicAccess');
  const isPrivate = vpc.at('clusterEndpoints.privateAccess').flag() ?? false;
  const wantsPublic = (open.flag() ?? true) && !root.at('privateCluster.enabled').flag();
  const isPublic = wantsPublic && (zones.length > 0 || subnets.some(({ type }) => type !== 'private'));
  if (wantsPublic && !isPublic)
    open.change('the API gets an internal load balancer, because no public subnet is listed');
  const allowed = vpc.at('publicAccessCIDRs');
  if (!isPublic) allowed.drop('the API has no public load balancer');
  else if (isPrivate && !allowed.isEmpty)
    allowed.change("holds for the internal load balancer too: add your network's ranges");
  // EKS's private endpoint admits only the cluster's security groups.
  if (!isPublic || (isPrivate && allowed.isEmpty)) vpc.at('clusterEndpoints').change(OPEN_INSIDE);
  return {
    loadBalancer: isPublic ? (isPrivate ? 'both' : 'public') : 'internal',
    allowedCidrs: isPublic && !allowed.isEmpty ? allowedSources(allowed) : undefined,
    securityGroups: securityGroupsOf(
      [vpc.at('securityGroup'), ...vpc.at('controlPlaneSecurityGroupIDs').items()],
      borrows,
    ),
  };
}
