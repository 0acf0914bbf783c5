import { regionOfZone } from '../../spec/checks/network';
import { formatCidr, isCidr, parseCidr, sizeOfPrefix } from '../../spec/values/cidr';
import { claim, regionOf, slug } from '../shared/cluster';
import type { NetworkDraft } from '../shared/conversion';
import type { Field } from '../shared/field';
import { concernOf } from '../shared/leftovers';
import {
  awsRangeOf,
  IPV4_ONLY,
  innerRange,
  needsLookup,
  rangeOf,
  type SubnetDraft,
  subnetFields,
} from '../shared/network';
import { NO_PROXY_PASSWORD, proxyOf } from '../shared/proxy';

export interface KopsSubnet extends SubnetDraft {
  /** What kOps' groups call it. */
  alias?: string;
  /** What the spec's groups call it. */
  reference: string;
  /** Its way out is left to its owner. */
  external: boolean;
  /** A group runs in it. */
  used?: boolean;
}

const ZONE_IN_NAME = /[a-z]{2}(?:-gov)?-[a-z]+-\d[a-z](?![a-z])/;

/** kOps asks AWS for the zone of an existing subnet, but the subnet's name usually holds it. */
function zoneOf(subnet: Field): string | undefined {
  const field = subnet.at('zone');
  if (field.given || !subnet.at('id').given) return field.required().text();
  const zone = ZONE_IN_NAME.exec(subnet.at('name').text() ?? '')?.[0];
  if (zone) field.change(`is not given, and is taken from the subnet's name. The create checks it`);
  return zone;
}

function egressOf(field: Field, type: SubnetDraft['type'], hasVpc: boolean): { egress?: string; external: boolean } {
  const target = field.text();
  if (!target) return { external: false };
  if (type === 'public') {
    field.drop('a public subnet routes to the internet gateway', target === 'External' ? undefined : 'egress');
    return { external: false };
  }
  if (hasVpc && /^(?:nat|tgw)-/.test(target)) return { egress: target, external: false };
  if (target.startsWith('eipalloc-')) {
    field.drop('a NAT gateway gets a new address', 'egress');
    return { external: false };
  }
  if (target !== 'External')
    field.drop(
      'a subnet can route to a NAT or transit gateway of an existing VPC only: add this route yourself',
      'egress',
    );
  return { external: true };
}

export function readSubnets(spec: Field): KopsSubnet[] {
  const { conversion } = spec;
  const fields = spec.at('subnets').items();
  const zones = fields.map(zoneOf);
  const first = zones.find(Boolean);
  regionOf(spec.at('subnets'), first ? regionOfZone(first) : '');

  const vpcId = spec.at('networkID').text();
  const names = new Set<string>();
  const subnets = fields.map((field, index) => {
    const alias = field.at('name').text();
    const kind = field.at('type').choice('Public', 'Private', 'Utility', 'DualStack');
    if (kind === 'DualStack') field.at('type').change(`becomes private: ${IPV4_ONLY}`);
    const type = kind === 'Private' || kind === 'DualStack' ? ('private' as const) : ('public' as const);
    const zone = zones[index] && conversion.zone(zones[index]);
    const moved = (alias ?? `${type}-${zone}`).replace(zones[index] ?? '', zone ?? '');
    const name = claim(slug(moved, /[^a-z0-9.-]+/g).slice(0, 60), names);
    if (name !== moved) field.at('name').change(`becomes ${name}`);
    field.dropEach({
      ipv6CIDR: IPV4_ONLY,
      publicIP: ['a NAT gateway gets a new address', 'egress'],
      additionalRoutes: ['Slipway writes only the default route', 'egress'],
      region: "a subnet's region follows from its zone",
    });
    const egress = egressOf(field.at('egress'), type, vpcId !== undefined);
    return {
      alias,
      name,
      zone,
      type,
      cidr: awsRangeOf(field.at('cidr'), vpcId !== undefined),
      id: field.at('id').text(),
      ...egress,
    };
  });
  const byId = needsLookup(vpcId, subnets);
  return subnets.map((subnet) => ({ ...subnet, reference: (byId && subnet.id) || subnet.name }));
}

function readPlugin(networking: Field): NetworkDraft['cni'] {
  const [plugin] = networking.entries().filter(({ value }) => value !== null);
  for (const other of networking.entries()) if (other !== plugin) other.drop('a cluster has one network plugin');
  if (!plugin) return networking.change("kOps' default, kubenet, becomes Cilium");
  const isOwn = plugin.key === 'cni' || plugin.key === 'external';
  const cni = isOwn ? 'none' : plugin.key === 'calico' || plugin.key === 'canal' ? 'calico' : 'cilium';
  if (!isOwn && plugin.key !== cni) plugin.change(`becomes ${cni}: Slipway installs Cilium or Calico`);
  for (const option of plugin.entries()) {
    const concern = option.value === false ? undefined : concernOf(option);
    option.drop("the network plugin runs with Slipway's settings", concern === 'encryption' ? concern : undefined);
  }
  return cni;
}

/** kOps gives pods the upper half of nonMasqueradeCIDR, and services its first eighth, at most a /12. */
function readInnerRanges(spec: Field, taken: (string | undefined)[]): NetworkDraft {
  const shared = spec.at('nonMasqueradeCIDR');
  const whole = rangeOf(shared);
  if (whole && !isCidr(whole)) shared.refuse('must be a range such as 100.64.0.0/10');
  const range = whole && isCidr(whole) ? parseCidr(whole) : undefined;
  const parts = range && range.prefix > 0 && range.prefix < 29 ? range : undefined;
  if (range && !parts) shared.drop('traffic that leaves the pod range is masqueraded');
  const [pods, services] = [spec.at('podCIDR'), spec.at('serviceClusterIPRange')];
  const upperHalf = parts && formatCidr(parts.first + sizeOfPrefix(parts.prefix + 1), parts.prefix + 1);
  const firstEighth = parts && formatCidr(parts.first, Math.max(parts.prefix + 3, 12));
  const podCidr = pods.given
    ? innerRange(pods, 'podCidr', taken)
    : innerRange(shared, 'podCidr', taken, upperHalf ?? '');
  const others = [...taken, podCidr];
  const serviceCidr = services.given
    ? innerRange(services, 'serviceCidr', others)
    : innerRange(shared, 'serviceCidr', others, firstEighth ?? '');
  return { podCidr: podCidr || undefined, serviceCidr: serviceCidr || undefined };
}

function egressOfCluster(field: Field, subnets: KopsSubnet[]): NetworkDraft['egress'] {
  const privates = subnets.filter(({ type }) => type === 'private');
  const inUse = subnets.some(({ used }) => used) ? privates.filter(({ used }) => used) : privates;
  if (inUse.length === 0 && subnets.length > 0) {
    if (privates.some(({ id, egress, external }) => !id && !egress && !external))
      field.change('the private subnets get no NAT gateway, because no group runs in them');
    return 'public';
  }
  if (!privates.some(({ external }) => external)) return 'nat';
  if (privates.some(({ id, egress, external }) => !id && !egress && !external))
    field.change('egress is set for the whole cluster, so no private subnet gets a NAT gateway: add their routes');
  return 'external';
}

function readProxy(settings: Field): NetworkDraft['proxy'] {
  if (settings.isEmpty) return settings.accept();
  const server = settings.at('httpProxy');
  server.dropEach({ 'user password': [NO_PROXY_PASSWORD, 'egress'] });
  const host = server
    .at('host')
    .text()
    ?.replace(/^http:\/\//, '');
  return proxyOf(settings, `http://${host ?? ''}:${server.at('port').count() || 80}`, settings.at('excludes'));
}

/** After the groups, which mark the subnets that they use. */
export function readNetwork(spec: Field, subnets: KopsSubnet[]): NetworkDraft {
  const vpcId = spec.at('networkID').text();
  const borrows = vpcId !== undefined || subnets.some(({ id }) => id);
  const cidr =
    awsRangeOf(spec.at('networkCIDR'), borrows) ??
    (borrows ? undefined : spec.conversion.byDefault('cidr', '172.20.0.0/16'));
  const additionalCidrs = spec
    .at('additionalNetworkCIDRs')
    .items()
    .flatMap((item) => rangeOf(item) ?? []);
  // kOps ignores these too: each subnet's type says the same.
  for (const key of ['masters', 'nodes']) spec.at('topology').at(key).accept();
  const listed = subnets.map(({ name, zone, type, cidr, id, egress }) => ({ name, zone, type, cidr, id, egress }));
  return {
    cidr,
    additionalCidrs,
    egress: egressOfCluster(spec.at('subnets'), subnets),
    ...subnetFields(spec.at('subnets'), vpcId, listed),
    ...readInnerRanges(spec, [cidr, ...additionalCidrs]),
    proxy: readProxy(spec.at('egressProxy')),
    cni: readPlugin(spec.at('networking')),
  };
}
