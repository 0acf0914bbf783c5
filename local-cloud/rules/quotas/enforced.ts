// Sources: openshift/installer#1609; SDK CreateLoadBalancer (TooManyLoadBalancers). EC2's error codes are unconfirmed.
import { paginateDescribeInstances } from '@aws-sdk/client-ec2';
import { paginateDescribeLoadBalancers } from '@aws-sdk/client-elastic-load-balancing-v2';
import type { Call } from '../../endpoint/call';
import { AwsError } from '../../endpoint/reply';
import { guard, type Rule, type RuleContext } from '../../endpoint/rule';
import type { Catalogue } from '../ec2/catalogue';
import { subnetOf, where } from '../ec2/lookups';
import { ELB } from '../elb/service';
import { QUOTAS, type Quota } from './limits';

const STANDARD_FAMILY = /^(?!dl|hpc|inf|mac|trn)[acdhimrtz]/;

export function enforcedQuotas(context: RuleContext, catalogue: Catalogue): Rule[] {
  const { aws, moto } = context;

  /** `needed` is the use once the call has succeeded. It is counted only if the quota was set. */
  function enforce(quota: Quota, action: string, code: string, needed: (call: Call) => Promise<number>): Rule[] {
    const limit = context.quotas[quota.code];
    if (limit === undefined) return [];
    return [
      guard(quota.service === ELB ? ELB : 'ec2', [action], async (call) => {
        if ((await needed(call)) > limit)
          throw new AwsError(code, `The limit of ${limit} for "${quota.title}" is reached.`);
      }),
    ];
  }

  async function natGatewaysInZone({ params }: Call): Promise<number> {
    const zone = (await subnetOf(context, params.SubnetId)).AvailabilityZone;
    const { Subnets = [] } = await moto.ec2.describeSubnets(where('availability-zone', zone));
    const { NatGateways = [] } = await aws.ec2.describeNatGateways({});
    const live = NatGateways.filter(({ State }) => State !== 'deleted' && State !== 'failed');
    return 1 + live.filter((gateway) => Subnets.some(({ SubnetId }) => SubnetId === gateway.SubnetId)).length;
  }

  async function networkLoadBalancers({ params }: Call): Promise<number> {
    if (params.Type !== 'network') return 0;
    let count = 1;
    for await (const { LoadBalancers = [] } of paginateDescribeLoadBalancers({ client: moto.elbv2 }, {})) {
      count += LoadBalancers.filter(({ Type }) => Type === 'network').length;
    }
    return count;
  }

  async function vcpusOf(type = ''): Promise<number> {
    return STANDARD_FAMILY.test(type) ? ((await catalogue.type(type))?.VCpuInfo?.DefaultVCpus ?? 0) : 0;
  }

  async function vcpus({ params }: Call, market?: 'spot'): Promise<number> {
    if (params['InstanceMarketOptions.MarketType'] !== market) return 0;
    let count = (await vcpusOf(params.InstanceType)) * Number(params.MinCount ?? 1);
    if (count === 0) return 0;
    const running = where('instance-state-name', 'running');
    for await (const { Reservations = [] } of paginateDescribeInstances({ client: moto.ec2 }, running)) {
      for (const { InstanceType, InstanceLifecycle } of Reservations.flatMap(({ Instances = [] }) => Instances)) {
        if ((InstanceLifecycle || undefined) === market) count += await vcpusOf(InstanceType);
      }
    }
    return count;
  }

  const vpcs = async (): Promise<number> => 1 + ((await moto.ec2.describeVpcs({})).Vpcs?.length ?? 0);
  const addresses = async (): Promise<number> => 1 + ((await moto.ec2.describeAddresses({})).Addresses?.length ?? 0);
  return [
    ...enforce(QUOTAS.vpcs, 'CreateVpc', 'VpcLimitExceeded', vpcs),
    ...enforce(QUOTAS.addresses, 'AllocateAddress', 'AddressLimitExceeded', addresses),
    ...enforce(QUOTAS.natGateways, 'CreateNatGateway', 'NatGatewayLimitExceeded', natGatewaysInZone),
    ...enforce(QUOTAS.networkLoadBalancers, 'CreateLoadBalancer', 'TooManyLoadBalancers', networkLoadBalancers),
    ...enforce(QUOTAS.onDemandVcpus, 'RunInstances', 'VcpuLimitExceeded', vcpus),
    ...enforce(QUOTAS.spotVcpus, 'RunInstances', 'MaxSpotInstanceCountExceeded', (call) => vcpus(call, 'spot')),
  ];
}
