// Compares what is still to be made with what the account has left.
import { DescribeLoadBalancersCommand } from '@aws-sdk/client-elastic-load-balancing-v2';
import { GetAWSDefaultServiceQuotaCommand, GetServiceQuotaCommand } from '@aws-sdk/client-service-quotas';
import { elbv2 } from '../../aws/elbv2';
import { unless } from '../../aws/errors';
import { serviceQuotas } from '../../aws/service-quotas';
import { elbName } from '../../resources/load-balancer/elb';
import { addresses, natGateways, subnets, vpcs } from '../../resources/network/kinds';
import { natHosts } from '../../resources/network/layout';
import { listEc2 } from '../../resources/shared/ec2-kind';
import { schemesOf } from '../../resources/shared/endpoints';
import { isOfKind } from '../../resources/shared/keys';
import { allPages } from '../../resources/shared/pages';
import { CLUSTER_ID_TAG } from '../../resources/shared/tags';
import { memberGroups, subnetsOfGroup } from '../../spec/groups';
import type { ResolvedNetwork } from '../../store/table/records';
import { tryCheck } from './findings';
import type { Findings, PreflightInput } from './types';

interface Demand {
  /** What the cluster does not have yet. */
  needed: number;
  used: number;
  where?: string;
}

interface Quota {
  what: string;
  service: string;
  code: string;
  path: string;
  /** Another way out than raising the quota. */
  remedy?: string;
  demands(input: PreflightInput, network: ResolvedNetwork): Promise<Demand[]>;
}

function ownedBy<Seen extends { tags: Record<string, string> }>({ id }: PreflightInput, all: Seen[]): Seen[] {
  return all.filter(({ tags }) => tags[CLUSTER_ID_TAG] === id);
}

const QUOTAS: Quota[] = [
  {
    what: 'VPCs',
    service: 'vpc',
    code: 'L-F678F1CE',
    path: 'spec.network.vpcId',
    remedy: 'use an existing VPC',
    async demands(input) {
      if (input.spec.network.vpcId || input.state.vpc?.id) return [];
      // A VPC that another account shares with this one is listed too, but counts against its owner.
      const all = (await listEc2(vpcs, [])).filter(
        ({ item }) => (item.OwnerId ?? input.stack.accountId) === input.stack.accountId,
      );
      return [{ needed: ownedBy(input, all).length ? 0 : 1, used: all.length }];
    },
  },
  {
    what: 'Elastic IP addresses',
    service: 'ec2',
    code: 'L-0263D0A3',
    path: 'spec.network.egress',
    remedy: 'use egress "single-nat"',
    async demands(input, resolved) {
      const { spec } = input;
      const keys = natHosts({ spec, resolved }).map(({ zone }) => `nat-address/${zone}`);
      const inPublic = memberGroups(spec).filter(
        (each) => subnetsOfGroup(spec, each, resolved.subnets)[0]?.type === 'public',
      );
      if (!keys.length && !inPublic.length) return [];
      const all = (await listEc2(addresses, [])).filter(({ item }) => !item.ServiceManaged);
      const own = ownedBy(input, all);
      const forNat = keys.filter((key) => !own.some((seen) => seen.key === key)).length;
      const forMembers = Math.max(0, inPublic.length - own.filter(({ key }) => !isOfKind(key, 'nat-address')).length);
      return [{ needed: forNat + forMembers, used: all.length }];
    },
  },
  {
    what: 'NAT gateways',
    service: 'vpc',
    code: 'L-FE5A380F',
    path: 'spec.network.egress',
    async demands(input, resolved) {
      const zones = natHosts({ spec: input.spec, resolved })
        .map(({ zone }) => zone)
        .filter((zone) => !input.state[`nat-gateway/${zone}`]?.id);
      if (!zones.length) return [];
      const all = await listEc2(natGateways, []);
      const zoneOf = new Map(
        (all.length ? await listEc2(subnets, []) : []).map(({ id, item }) => [id, item.AvailabilityZone]),
      );
      return zones.map((zone) => {
        const there = all.filter(({ item }) => zoneOf.get(item.SubnetId ?? '') === zone);
        return { needed: ownedBy(input, there).length ? 0 : 1, used: there.length, where: zone };
      });
    },
  },
  {
    what: 'network load balancers',
    service: 'elasticloadbalancing',
    code: 'L-69A177A2',
    path: 'spec.api.loadBalancer',
    async demands(input) {
      const schemes = schemesOf(input.spec).filter((scheme) => !input.state[`load-balancer/${scheme}`]?.id);
      if (!schemes.length) return [];
      const names = await allPages(async (Marker) => {
        const { LoadBalancers = [], NextMarker } = await elbv2().send(new DescribeLoadBalancersCommand({ Marker }));
        return {
          items: LoadBalancers.filter(({ Type }) => Type === 'network').map((each) => each.LoadBalancerName),
          next: NextMarker,
        };
      });
      return [
        { needed: schemes.filter((scheme) => !names.includes(elbName(input, scheme))).length, used: names.length },
      ];
    },
  },
];

/** A quota that the account has never had changed is known only by its default. */
export async function limitOf({
  service: ServiceCode,
  code: QuotaCode,
}: Pick<Quota, 'service' | 'code'>): Promise<number | undefined> {
  const applied = await unless(
    serviceQuotas().send(new GetServiceQuotaCommand({ ServiceCode, QuotaCode })),
    'NoSuchResource',
  );
  return (applied ?? (await serviceQuotas().send(new GetAWSDefaultServiceQuotaCommand({ ServiceCode, QuotaCode }))))
    .Quota?.Value;
}

async function check(quota: Quota, input: PreflightInput, network: ResolvedNetwork, findings: Findings): Promise<void> {
  const demands = (await quota.demands(input, network)).filter(({ needed }) => needed > 0);
  if (!demands.length) return;
  const limit = await limitOf(quota);
  const name = `${quota.service} quota ${quota.code}`;
  if (limit === undefined) {
    findings.unchecked.push(`Could not check the quota of ${quota.what}: AWS gives no value for the ${name}`);
    return;
  }
  for (const { needed, used, where = input.stack.region } of demands) {
    if (used + needed > limit) {
      const remedy = quota.remedy ? `, or ${quota.remedy}` : '';
      const message = `${quota.what} in ${where}: the cluster needs ${needed} more, and ${used} of ${limit} are in use. Free some or raise the ${name}${remedy}`;
      findings.problems.push({ path: quota.path, message });
    } else if (used + needed === limit) {
      findings.notes.push(`This cluster takes the last of the ${limit} ${quota.what} in ${where} (${name}).`);
    }
  }
}

export async function checkNetworkQuotas(
  input: PreflightInput,
  network: ResolvedNetwork,
  findings: Findings,
): Promise<void> {
  await Promise.all(
    QUOTAS.map((quota) =>
      tryCheck(findings, `the quota of ${quota.what}`, () => check(quota, input, network, findings)),
    ),
  );
}
