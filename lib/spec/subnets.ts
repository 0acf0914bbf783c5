// Decides which subnets a cluster has, and their ranges.

import type { Problem } from './problems';
import type { ClusterSpec, SubnetSpec } from './schema';
import { firstFreeCidr, overlaps, parseCidr } from './values/cidr';

export interface PlannedSubnet extends SubnetSpec {
  name: string;
  cidr: string;
}

export type NamedSubnet = SubnetSpec & { name: string };

export interface SubnetFacts {
  zones: readonly string[];
  /** Every range of the VPC, the primary one first. */
  cidrs: readonly string[];
  /** The last plan. Its subnets keep their ranges and their order. */
  earlier?: readonly PlannedSubnet[];
  /** The ranges of the other subnets in a borrowed VPC. */
  taken?: readonly string[];
  /** The ranges of borrowed subnets, by id. */
  borrowed?: Readonly<Record<string, string>>;
}

const MOST_DEFAULT_ZONES = 3;
/** A load balancer needs a /27 or more. */
const SMALLEST_PREFIX = 27;
/** An eighth of the VPC for each private subnet, and one more eighth for all the public ones: six zones fit. */
const EXTRA_BITS = { machines: 3, edge: 6 };

/** The zones that the spec asks for, outright or through its subnets and groups. */
export function namedZones(spec: ClusterSpec): string[] {
  const ofGroups = [spec.controlPlane, ...spec.workers].flatMap((group) => group.zones ?? []);
  return spec.network.zones ?? [...new Set([...spec.network.subnets.map(({ zone }) => zone), ...ofGroups])];
}

/** Earlier zones stay in their order, so that no member moves. */
export function planZones(spec: ClusterSpec, available: readonly string[], earlier: readonly string[] = []): string[] {
  const named = namedZones(spec);
  if (spec.network.zones || spec.network.subnets.length > 0) {
    return [...new Set([...earlier.filter((zone) => named.includes(zone)), ...named])];
  }
  const needed = new Set([...earlier, ...named]);
  const count = Math.max(needed.size, Math.min(spec.controlPlane.count, MOST_DEFAULT_ZONES));
  return [...new Set([...needed, ...available])].slice(0, count);
}

/** The spec's own subnets, in its order, each with a name. */
export function namedSubnets(spec: ClusterSpec): NamedSubnet[] {
  const names = new Set(spec.network.subnets.flatMap(({ name }) => name ?? []));
  return spec.network.subnets.map((subnet) => ({ ...subnet, name: subnet.name ?? claimName(subnet, names) }));
}

function claimName({ type, zone }: SubnetSpec, names: Set<string>): string {
  let name = `${type}-${zone}`;
  for (let number = 2; names.has(name); number++) name = `${type}-${zone}-${number}`;
  names.add(name);
  return name;
}

/** The spec's subnets and those that it lacks. Nothing is added beside borrowed subnets. */
export function wantedSubnets(spec: ClusterSpec, zones: readonly string[]): NamedSubnet[] {
  const subnets = namedSubnets(spec);
  if (subnets.some(({ id }) => id)) return subnets;
  const { egress } = spec.network;
  const names = new Set(subnets.map(({ name }) => name));
  for (const zone of zones) {
    const privates = subnets.filter((each) => each.zone === zone && each.type === 'private');
    const bringsEgress = egress === 'external' || (privates.length > 0 && privates.every((each) => each.egress));
    const needs = { public: !bringsEgress || spec.api.loadBalancer !== 'internal', private: egress !== 'public' };
    for (const type of ['public', 'private'] as const) {
      if (needs[type] && !subnets.some((each) => each.zone === zone && each.type === type)) {
        subnets.push({ name: claimName({ type, zone }, names), zone, type });
      }
    }
  }
  return subnets;
}

/** The wanted size if there is room for it, or else the largest that fits. */
function allocate(cidrs: readonly string[], extraBits: number, taken: readonly string[]): string | undefined {
  const largest = Math.min(...cidrs.map((cidr) => parseCidr(cidr).prefix));
  for (let prefix = Math.min(largest + extraBits, SMALLEST_PREFIX); prefix <= SMALLEST_PREFIX; prefix++) {
    const free = cidrs.map((cidr) => firstFreeCidr(cidr, prefix, taken)).find(Boolean);
    if (free) return free;
  }
  return undefined;
}

export function planSubnets(spec: ClusterSpec, facts: SubnetFacts): { subnets: PlannedSubnet[]; problems: Problem[] } {
  const { cidrs, earlier = [], borrowed = {} } = facts;
  const foreign = (facts.taken ?? []).filter((cidr) => !earlier.some((each) => each.cidr === cidr));
  const problems: Problem[] = [];
  const wanted = wantedSubnets(spec, facts.zones).map((subnet, index) => {
    const path = index < spec.network.subnets.length ? `spec.network.subnets[${index}]` : 'spec.network.cidr';
    const clash = subnet.id ? undefined : foreign.find((cidr) => subnet.cidr && overlaps(cidr, subnet.cidr));
    if (clash)
      problems.push({
        path: `${path}.cidr`,
        message: `${subnet.cidr} overlaps ${clash}, which another subnet of the VPC has`,
      });
    const before = earlier.find(({ name, zone }) => name === subnet.name && zone === subnet.zone);
    return { subnet, path, cidr: (subnet.id && borrowed[subnet.id]) || subnet.cidr || before?.cidr };
  });

  // A range that is being given up stays taken: its subnet goes only after the new ones exist.
  const taken = [...foreign, ...earlier.map(({ cidr }) => cidr), ...wanted.flatMap(({ cidr }) => cidr ?? [])];
  const subnets: PlannedSubnet[] = [];
  for (const { subnet, path, cidr: known } of wanted) {
    const holdsMachines = subnet.type === 'private' || spec.network.egress === 'public';
    const cidr =
      known ?? (subnet.id ? undefined : allocate(cidrs, EXTRA_BITS[holdsMachines ? 'machines' : 'edge'], taken));
    if (cidr) {
      taken.push(cidr);
      subnets.push({ ...subnet, cidr });
    } else {
      const noRoom = `${cidrs.join(', ')} has no free /${SMALLEST_PREFIX} or larger for the subnet ${subnet.name}`;
      problems.push({ path, message: subnet.id ? `the range of ${subnet.id} is not known` : noRoom });
    }
  }

  const rank = ({ name }: PlannedSubnet): number => {
    const index = earlier.findIndex((each) => each.name === name);
    return index < 0 ? earlier.length : index;
  };
  return { subnets: subnets.sort((a, b) => rank(a) - rank(b)), problems };
}
