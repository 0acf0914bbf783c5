// Reads the user's VPC, and checks the spec's statements about it.
import type { Subnet } from '@aws-sdk/client-ec2';
import { internetGateways, subnets, vpcs } from '../../resources/network/kinds';
import { dnsAttributesOff, rangesOf } from '../../resources/network/vpc';
import { type Ec2Seen, filter, findEc2, listEc2 } from '../../resources/shared/ec2-kind';
import { CLUSTER_ID_TAG } from '../../resources/shared/tags';
import { contains, overlaps } from '../../spec/values/cidr';
import { tryCheck } from './findings';
import type { Findings, PreflightInput } from './types';

export interface BorrowedVpc {
  id: string;
  cidrs: string[];
  /** Those that this cluster did not make. */
  subnets: Ec2Seen<Subnet>[];
  internetGatewayId?: string;
}

function checkRanges({ spec: { network } }: PreflightInput, vpc: BorrowedVpc, { problems }: Findings): void {
  const report = (field: string, message: string): number => problems.push({ path: `spec.network.${field}`, message });
  const ranges = `${vpc.id}, which has ${vpc.cidrs.join(', ')}`;
  if (network.cidr && !vpc.cidrs.includes(network.cidr)) report('cidr', `${network.cidr} is not a range of ${ranges}`);
  for (const [index, cidr] of network.additionalCidrs.entries()) {
    if (!vpc.cidrs.includes(cidr)) {
      report(
        `additionalCidrs[${index}]`,
        `${cidr} is not a range of ${ranges}. Slipway does not change your VPC: add it there first`,
      );
    }
  }
  for (const field of ['podCidr', 'serviceCidr'] as const) {
    const clash = vpc.cidrs.find((cidr) => overlaps(cidr, network[field]));
    if (clash) report(field, `${network[field]} overlaps ${clash}, a range of ${vpc.id}`);
  }
  for (const [index, { id, cidr, zone }] of network.subnets.entries()) {
    const at = `subnets[${index}]`;
    const actual = vpc.subnets.find((subnet) => subnet.id === id)?.item;
    if (!id) {
      if (cidr && !vpc.cidrs.some((range) => contains(range, cidr)))
        report(`${at}.cidr`, `${cidr} is outside ${ranges}`);
    } else if (!actual) {
      report(`${at}.id`, `${vpc.id} has no subnet ${id}`);
    } else {
      if (actual.AvailabilityZone !== zone)
        report(`${at}.zone`, `${id} is in ${actual.AvailabilityZone}, not in ${zone}`);
      if (cidr && actual.CidrBlock !== cidr)
        report(`${at}.cidr`, `${id} has the range ${actual.CidrBlock}, not ${cidr}`);
    }
  }
}

async function checkDns({ spec }: PreflightInput, id: string, findings: Findings): Promise<void> {
  for (const attribute of await dnsAttributesOff(id)) {
    if (attribute === 'enableDnsSupport' || spec.dns.private) {
      const who = spec.dns.private ? 'a private zone needs' : 'the machines need';
      findings.problems.push({ path: 'spec.network.vpcId', message: `${id} has ${attribute} off, which ${who}` });
    } else {
      findings.notes.push(`${id} has ${attribute} off, so machines cannot find one another by host name.`);
    }
  }
}

export async function readBorrowedVpc(
  input: PreflightInput,
  id: string,
  findings: Findings,
): Promise<BorrowedVpc | undefined> {
  const found = await findEc2(vpcs, id);
  if (!found) {
    findings.problems.push({ path: 'spec.network.vpcId', message: `${id} does not exist in ${input.stack.region}` });
    return undefined;
  }
  const [all, [gateway]] = await Promise.all([
    listEc2(subnets, [filter('vpc-id', id)]),
    listEc2(internetGateways, [filter('attachment.vpc-id', id)]),
    tryCheck(findings, `the DNS settings of ${id}`, () => checkDns(input, id, findings)),
  ]);
  // A listing may miss a subnet, so one is called missing only after a look-up by its id.
  for (const { id: subnetId } of input.spec.network.subnets) {
    const unlisted = subnetId && !all.some((each) => each.id === subnetId) && (await findEc2(subnets, subnetId));
    if (unlisted && unlisted.item.VpcId === id) all.push(unlisted);
  }
  const others = all.filter(({ tags }) => tags[CLUSTER_ID_TAG] !== input.id);
  const vpc = { id, cidrs: rangesOf(found.item), subnets: others, internetGatewayId: gateway?.id };
  checkRanges(input, vpc, findings);
  return vpc;
}
