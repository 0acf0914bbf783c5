import { natHosts, routeTables } from '../../resources/network/layout';
import { planSubnets } from '../../spec/subnets';
import type { ResolvedNetwork } from '../../store/table/records';
import { readBorrowedVpc } from './borrowed-vpc';
import { checkEgress } from './egress';
import { checkEndpoints } from './endpoints';
import { checkLoadBalancers, checkMembersStay } from './placement';
import type { Findings, PreflightInput } from './types';
import { resolveZones } from './zones';

function ownRanges({ spec: { network }, resolved }: PreflightInput, findings: Findings): string[] {
  const cidrs = [network.cidr ?? [], network.additionalCidrs].flat();
  for (const cidr of resolved?.cidrs.filter((each) => !cidrs.includes(each)) ?? []) {
    findings.problems.push({
      path: 'spec.network.additionalCidrs',
      message: `cannot lose ${cidr}: the VPC's ranges can only be added to`,
    });
  }
  return cidrs;
}

/** Decides the zones and subnets. Whatever the problems, it gives as much as later checks can go on with. */
export async function resolveNetwork(input: PreflightInput, findings: Findings): Promise<ResolvedNetwork> {
  const { spec, resolved } = input;
  const { vpcId, egress } = spec.network;
  const [zones, vpc] = await Promise.all([
    resolveZones(input, findings),
    vpcId ? readBorrowedVpc(input, vpcId, findings) : undefined,
  ]);
  if (vpcId && !vpc) return { zones, cidrs: [], subnets: [] };

  const cidrs = vpc?.cidrs ?? ownRanges(input, findings);
  const borrowed = Object.fromEntries(vpc?.subnets.map(({ id, item }) => [id, item.CidrBlock ?? '']) ?? []);
  const { subnets, problems } = planSubnets(spec, {
    zones,
    cidrs,
    earlier: resolved?.subnets,
    borrowed,
    taken: Object.values(borrowed),
  });
  // A borrowed subnet that does not exist has been reported, and the planner would only repeat that.
  findings.problems.push(
    ...problems.filter(({ path }) => !findings.problems.some((each) => each.path === `${path}.id`)),
  );

  const needsGateway = vpc && subnets.some(({ id, type }) => !id && type === 'public');
  if (needsGateway && !vpc.internetGatewayId) {
    findings.problems.push({
      path: 'spec.network.vpcId',
      message: `${vpc.id} has no internet gateway, which the new public subnets need`,
    });
  }
  const unrouted = subnets.filter((each) => each.type === 'private' && !each.id && !each.egress);
  if (egress === 'external' && unrouted.length > 0) {
    findings.notes.push(
      'With egress "external", the new private subnets get no default route. Machines wait until you add one.',
    );
  }
  checkLoadBalancers(input, subnets, vpc, findings);
  checkMembersStay(input, subnets, findings);
  const closed = vpc ? await checkEgress(spec, vpc.id, Object.keys(borrowed), findings) : [];
  if (egress === 'external') {
    const ownTables = routeTables({ spec, resolved: { zones, cidrs, subnets } })
      .filter((table) => table.subnets.some((each) => unrouted.includes(each)))
      .map(({ name }) => input.state[`route-table/${name}`]?.id);
    await checkEndpoints(input, [...closed, ...ownTables], findings);
  }
  const network = { zones, cidrs, subnets, ...(needsGateway && { internetGatewayId: vpc.internetGatewayId }) };
  const gainsByEndpoint = !vpcId && !spec.network.mirror && natHosts({ spec, resolved: network }).length > 0;
  const s3Endpoint = resolved ? resolved.s3Endpoint : gainsByEndpoint || undefined;
  return s3Endpoint === undefined ? network : { ...network, s3Endpoint };
}
