import { type Finding, formatPath, type Path } from '../problems';
import type { ClusterSpec } from '../schema';
import { planSubnets, planZones } from '../subnets';
import { contains, overlaps, parseCidr } from '../values/cidr';
import { finding } from './shared';

interface PlacedRange {
  path: Path;
  cidr: string;
}

/** This network, loopback, link-local and multicast. */
const UNUSABLE = ['0.0.0.0/8', '127.0.0.0/8', '169.254.0.0/16', '224.0.0.0/3'];
const NODE_PREFIX = 24;

function* clashes(ranges: PlacedRange[], others?: PlacedRange[]): Iterable<Finding> {
  for (const [index, { path, cidr }] of ranges.entries()) {
    for (const other of (others ?? ranges.slice(0, index)).filter((each) => overlaps(each.cidr, cidr))) {
      yield finding(path, `${cidr} overlaps ${other.cidr} (spec.${formatPath(other.path)})`, other.path);
    }
  }
}

function* roomFindings(spec: ClusterSpec, cidrs: string[]): Iterable<Finding> {
  const { network, controlPlane, workers } = spec;
  const nodes = workers.reduce<number>((sum, { max }) => sum + max, controlPlane.count);
  const room = 2 ** (NODE_PREFIX - parseCidr(network.podCidr).prefix);
  if (nodes > room) {
    yield finding(
      ['network', 'podCidr'],
      `${network.podCidr} has a /${NODE_PREFIX} for ${room} nodes, and the cluster may have ${nodes}`,
      ['workers'],
    );
  }
  if (network.vpcId || network.subnetIds || network.subnets.some(({ id }) => id)) return;
  const zones = planZones(spec, ['the first zone', 'the second zone', 'the third zone']);
  if (planSubnets(spec, { zones, cidrs }).problems.length > 0) {
    yield finding(
      ['network', 'cidr'],
      `${cidrs.join(', ')} has no room for the subnets of ${zones.length} zone(s), each a /27 or larger`,
      ['network'],
    );
  }
}

export function* rangeFindings(spec: ClusterSpec): Iterable<Finding> {
  const { network } = spec;
  const placed = (cidr: string | undefined, ...path: Path): PlacedRange[] =>
    cidr ? [{ path: ['network', ...path], cidr }] : [];
  const vpc = [
    ...placed(network.cidr, 'cidr'),
    ...network.additionalCidrs.flatMap((cidr, index) => placed(cidr, 'additionalCidrs', index)),
  ];
  const subnets = network.subnets.flatMap(({ cidr }, index) => placed(cidr, 'subnets', index, 'cidr'));
  const inner = [...placed(network.podCidr, 'podCidr'), ...placed(network.serviceCidr, 'serviceCidr')];

  for (const { path, cidr } of [...vpc, ...inner]) {
    const reserved = UNUSABLE.find((range) => overlaps(range, cidr));
    if (reserved) yield finding(path, `${cidr} overlaps the reserved range ${reserved}`);
  }
  yield* clashes(vpc);
  yield* clashes(subnets);
  yield* clashes(inner);
  yield* clashes(inner, [...subnets, ...vpc]);

  const cidrs = vpc.map(({ cidr }) => cidr);
  // A borrowed VPC may have ranges that the spec does not list.
  for (const { path, cidr } of network.vpcId || network.subnetIds ? [] : subnets) {
    if (!cidrs.some((range) => contains(range, cidr))) {
      yield finding(
        path,
        `${cidr} is outside the VPC's range ${cidrs.join(', ')}`,
        ...['cidr', 'additionalCidrs', 'vpcId'].map((key) => ['network', key]),
      );
    }
  }
  yield* roomFindings(spec, cidrs);
}
