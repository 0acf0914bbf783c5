import { subnetsOfGroup } from '../groups';
import type { Finding, Path } from '../problems';
import type { ClusterSpec } from '../schema';
import { namedZones, wantedSubnets } from '../subnets';
import { LIMITS } from '../values/limits';
import { isZoneId } from '../values/terms';
import { finding, poolsOf, repeats } from './shared';

const SUBNETS = ['network', 'subnets'];
const ZONES = ['network', 'zones'];
const EGRESS = ['network', 'egress'];

export const regionOfZone = (zone: string): string => /^\D+\d+/.exec(zone)?.[0] ?? zone;

function* zoneFindings(spec: ClusterSpec): Iterable<Finding> {
  const { zones, subnets } = spec.network;
  const listed = (names: string[] | undefined, at: Path): [Path, string][] =>
    (names ?? []).map((zone, index) => [[...at, index], zone]);
  const uses = [
    ...listed(zones, ZONES),
    ...subnets.map(({ zone }, index): [Path, string] => [[...SUBNETS, index, 'zone'], zone]),
    ...poolsOf(spec).flatMap(([at, pool]) => listed(pool.zones, [...at, 'zones'])),
  ];
  const region = spec.region ?? regionOfZone(uses[0]?.[1] ?? '');
  for (const [path, zone] of uses) {
    if (regionOfZone(zone) !== region) yield finding(path, `${zone} is not in the region ${region}`, ['region']);
    else if (zones && !zones.includes(zone))
      yield finding(path, `${zone} is not among spec.network.zones (${zones.join(', ')})`);
  }
  if (namedZones(spec).length > LIMITS.zones) yield finding(ZONES, `a cluster may use at most ${LIMITS.zones} zones`);
}

function* subnetFindings({ network, api }: ClusterSpec): Iterable<Finding> {
  const { subnets, vpcId, egress } = network;
  for (const key of ['name', 'id'] as const) {
    yield* repeats(
      subnets.map((subnet) => subnet[key]),
      (index) => [...SUBNETS, index, key],
    );
  }
  for (const [index, subnet] of subnets.entries()) {
    const at = [...SUBNETS, index];
    for (const key of ['id', 'egress'] as const) {
      if (subnet[key] && !vpcId)
        yield finding([...at, key], `${subnet[key]} needs spec.network.vpcId, the VPC that it is in`, [
          'network',
          'vpcId',
        ]);
    }
    if (subnet.egress && subnet.type === 'public')
      yield finding([...at, 'egress'], 'only a private subnet has its own egress');
  }
  if (!subnets.some(({ id }) => id)) return;
  const hasPublic = subnets.some(({ type }) => type === 'public');
  if (!hasPublic && api.loadBalancer !== 'internal') {
    yield finding(
      ['api', 'loadBalancer'],
      'a public load balancer needs a public subnet: list one in spec.network.subnets, or use internal',
      SUBNETS,
    );
  }
  const needsNat = subnets.find((each) => each.type === 'private' && !each.id && !each.egress);
  if (!hasPublic && needsNat && egress.endsWith('nat')) {
    yield finding(
      EGRESS,
      `the new private subnet in ${needsNat.zone} needs a public subnet for its NAT gateway`,
      SUBNETS,
    );
  }
}

function* placementFindings(spec: ClusterSpec): Iterable<Finding> {
  const subnets = wantedSubnets(spec, namedZones(spec));
  for (const [at, pool] of poolsOf(spec)) {
    const unknown = (pool.subnets ?? []).filter(
      (name) => !subnets.some((each) => each.name === name || each.id === name),
    );
    for (const name of unknown) {
      const known = subnets.length > 0 ? `; there are ${subnets.map((each) => each.name).join(', ')}` : '';
      yield finding([...at, 'subnets'], `${name} is not in spec.network.subnets${known}`, SUBNETS, ZONES);
    }
    if (unknown.length > 0 || subnets.length === 0) continue;
    const chosen = subnetsOfGroup(spec, pool, subnets);
    const bare =
      pool.zones?.filter((zone) => namedZones(spec).includes(zone) && !chosen.some((each) => each.zone === zone)) ?? [];
    if (bare.length > 0)
      yield finding([...at, 'zones'], `the group has no subnet in ${bare.join(', ')}`, SUBNETS, EGRESS);
    else if (chosen.length === 0 && !pool.zones)
      yield finding(at, 'has no subnet to run in: egress "public" needs a public subnet', SUBNETS, EGRESS);
    const cutOff =
      spec.network.egress === 'public' && chosen.find((each) => each.type === 'private' && !each.id && !each.egress);
    if (cutOff)
      yield finding(
        [...at, 'subnets'],
        `the private subnet ${cutOff.name} has no way out with egress "public"`,
        SUBNETS,
      );
  }
}

function* dnsFindings({ dns }: ClusterSpec): Iterable<Finding> {
  const provider = ['dns', 'provider'];
  for (const key of dns.provider === 'none' ? (['zone', 'name', 'private'] as const) : []) {
    if (dns[key])
      yield finding(
        ['dns', key],
        'has no effect with provider "none": set spec.dns.provider to route53 or external',
        provider,
      );
  }
  if (dns.provider === 'external' && isZoneId(dns.zone))
    yield finding(['dns', 'zone'], 'must be a name with provider "external"');
  if (dns.name && dns.zone && !isZoneId(dns.zone) && !`.${dns.name}`.endsWith(`.${dns.zone}`)) {
    yield finding(['dns', 'name'], `${dns.name} is not in the zone ${dns.zone}`);
  }
}

export function networkFindings(spec: ClusterSpec): Finding[] {
  // The rest is checked once AWS has said where these subnets are.
  if (spec.network.subnetIds) return [...zoneFindings(spec), ...dnsFindings(spec)];
  return [...zoneFindings(spec), ...subnetFindings(spec), ...placementFindings(spec), ...dnsFindings(spec)];
}
