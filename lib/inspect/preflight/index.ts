// Decides what a spec leaves open, and reports every problem at once. It writes nothing.
import type { Permission } from '../../aws/permission';
import { onZones } from '../../resources/dns/allowed-zones';
import { anywhere } from '../../resources/shared/permissions';
import type { StackSettings } from '../../stack-settings';
import type { Resolved, ResolvedNetwork } from '../../store/table/records';
import { checkApiAccess } from './api-access';
import { checkCompanyNetwork, companyPermissions } from './company-network';
import { externalDnsZonesOf, resolveDns } from './dns';
import { noFindings } from './findings';
import { machinePreflightPermissions, resolveMachines } from './machines';
import { resolveNetwork } from './network';
import { checkNetworkQuotas } from './network-quotas';
import { checkRoles } from './roles';
import type { Findings, PreflightInput, PreflightResult } from './types';

export type { PreflightInput, PreflightResult, Problem } from './types';

export interface Examination extends Findings {
  /** As far as the problems let it be decided. */
  network: ResolvedNetwork;
  /** Present whenever everything could be decided, even if a check then failed. */
  resolved?: Resolved;
}

export async function examine(input: PreflightInput): Promise<Examination> {
  const findings = noFindings();
  const [layout, dns] = await Promise.all([
    resolveNetwork(input, findings),
    resolveDns(input, findings),
    checkApiAccess(input, findings),
    checkCompanyNetwork(input, findings),
  ]);
  const externalDnsZones = externalDnsZonesOf(input, dns?.zoneId);
  const network = { ...layout, ...(dns && { dns }), ...(externalDnsZones.length > 0 && { externalDnsZones }) };
  const [forMachines] = await Promise.all([
    resolveMachines(input, network),
    checkNetworkQuotas(input, network, findings),
  ]);
  const resolved = forMachines.machines && network.subnets.length ? { ...network, ...forMachines.machines } : undefined;
  if (resolved) checkRoles({ ...input, resolved }, findings);
  return {
    network,
    resolved,
    // The checks run side by side, so their order is put right here.
    problems: [...findings.problems, ...forMachines.problems].sort((a, b) =>
      a.path.localeCompare(b.path, 'en', { numeric: true }),
    ),
    unchecked: [...findings.unchecked, ...forMachines.unchecked].sort(),
    notes: [...findings.notes, ...forMachines.notes].sort(),
  };
}

export async function preflight(input: PreflightInput): Promise<PreflightResult> {
  const { resolved, problems, unchecked, notes } = await examine(input);
  return { resolved: problems.length ? undefined : resolved, problems, unchecked, notes };
}

export function preflightPermissions(stack: StackSettings): Permission[] {
  return [
    anywhere(
      'ec2:DescribeAddresses',
      'ec2:DescribeAvailabilityZones',
      'ec2:DescribeInstanceTypeOfferings',
      'ec2:DescribeInternetGateways',
      'ec2:DescribeManagedPrefixLists',
      'ec2:DescribeNatGateways',
      'ec2:DescribeRouteTables',
      'ec2:DescribeSecurityGroups',
      'ec2:DescribeSubnets',
      'ec2:DescribeTransitGatewayVpcAttachments',
      'ec2:DescribeVpcAttribute',
      'ec2:DescribeVpcEndpoints',
      'ec2:DescribeVpcs',
      'elasticloadbalancing:DescribeLoadBalancers',
      'route53:ListHostedZones',
      'servicequotas:GetAWSDefaultServiceQuota',
      'servicequotas:GetServiceQuota',
    ),
    onZones(stack, 'GetHostedZone', 'ListResourceRecordSets'),
    ...machinePreflightPermissions(stack),
    ...companyPermissions(stack),
  ];
}
