// The VPC endpoints that machines need where their subnets have no default route.
import type { VpcEndpoint } from '@aws-sdk/client-ec2';
import { partitionOf } from '../../protocol/partitions';
import { shipsAuditLog } from '../../resources/audit/log-groups';
import { noProxyOf } from '../../resources/compute/company-network';
import { endpointState, vpcEndpoints } from '../../resources/network/kinds';
import { filter, listEc2 } from '../../resources/shared/ec2-kind';
import { entriesWithRoles, usesEntry } from '../../spec/catalogue';
import type { ClusterSpec } from '../../spec/schema';
import { tryCheck } from './findings';
import type { Findings, PreflightInput } from './types';

const always = (): boolean => true;

/** By the end of the endpoint's service name. */
export const NEEDED_ENDPOINTS: Record<string, (spec: ClusterSpec) => boolean> = {
  s3: always,
  ssm: always,
  ssmmessages: always,
  ec2: always,
  elasticloadbalancing: always,
  sts: (spec) => spec.iam.serviceAccounts.length + entriesWithRoles(spec).length > 0,
  autoscaling: (spec) => usesEntry(spec, 'cluster-autoscaler'),
  logs: shipsAuditLog,
  secretsmanager: ({ registries = [] }) => registries.length > 0,
};

function goesByProxy({ spec, stack }: PreflightInput, service: string): boolean {
  const host = `${service}.${stack.region}.${partitionOf(stack.region).domain}`;
  const exempt = noProxyOf({ spec, resolved: { cidrs: [] } });
  return spec.network.proxy !== undefined && !exempt.some((each) => each.startsWith('.') && `.${host}`.endsWith(each));
}

/** A gateway serves only the route tables that it is in, and machines find an interface only by its private DNS. */
function serves(endpoint: VpcEndpoint, tableIds: (string | undefined)[]): boolean {
  if (endpointState(endpoint) !== 'available') return false;
  if (endpoint.VpcEndpointType !== 'Gateway') return endpoint.PrivateDnsEnabled === true;
  return tableIds.every((id) => id !== undefined && endpoint.RouteTableIds?.includes(id));
}

/**
 * `tableIds` are those of the subnets without a default route, and `undefined` for a table that is yet to be made. What
 * is missing refuses nothing: a company may serve these names from another VPC.
 */
export async function checkEndpoints(
  input: PreflightInput,
  tableIds: (string | undefined)[],
  findings: Findings,
): Promise<void> {
  const { spec, stack, state } = input;
  if (tableIds.length === 0) return;
  if (!spec.network.proxy && !spec.network.mirror) {
    findings.notes.push(
      'Without a default route, machines need spec.network.mirror or spec.network.proxy for programs, images and charts.',
    );
  }
  const needed = Object.entries(NEEDED_ENDPOINTS)
    .filter(([service, isNeeded]) => isNeeded(spec) && !goesByProxy(input, service))
    .map(([service]) => `com.amazonaws.${stack.region}.${service}`);
  if (needed.length === 0) return;
  const vpcId = spec.network.vpcId ?? state.vpc?.id;
  await tryCheck(findings, 'the VPC endpoints', async () => {
    const present = vpcId ? await listEc2(vpcEndpoints, [filter('vpc-id', vpcId)]) : [];
    // In China, some names begin with `cn.`.
    const missing = needed.filter(
      (name) => !present.some(({ item }) => item.ServiceName?.endsWith(name) && serves(item, tableIds)),
    );
    if (missing.length === 0) return;
    findings.notes.push(
      `Without a default route, machines need these VPC endpoints, which ${vpcId ?? 'the new VPC'} lacks: ${missing.join(', ')}. ` +
        "An interface counts if its private DNS is on, and a gateway if it is in the subnets' route tables.",
    );
  });
}
