// What the whole check needs of the account's quotas, asked before anything is made.
import assert from 'node:assert/strict';
import { EC2 } from '@aws-sdk/client-ec2';
import { ElasticLoadBalancing } from '@aws-sdk/client-elastic-load-balancing';
import { ElasticLoadBalancingV2 } from '@aws-sdk/client-elastic-load-balancing-v2';
import { limitOf } from '../../lib/inspect/preflight/network-quotas';
import { heldBy, holdersOf, VCPU_QUOTAS } from '../../lib/inspect/preflight/vcpus';

const ELB = 'elasticloadbalancing';
const [ON_DEMAND] = VCPU_QUOTAS;

/** The NAT gateways of one zone are left to `slipway plan`, which chooses the zone. */
const NEEDS = [
  {
    what: 'On-Demand vCPUs',
    service: 'ec2',
    code: ON_DEMAND.code,
    // Three machines, and one more during a roll.
    needed: 8,
    used: async () => heldBy(await holdersOf(ON_DEMAND)),
  },
  {
    what: 'VPCs',
    service: 'vpc',
    code: 'L-F678F1CE',
    needed: 1,
    used: async () => (await new EC2().describeVpcs({})).Vpcs.length,
  },
  {
    what: 'Elastic IP addresses',
    service: 'ec2',
    code: 'L-0263D0A3',
    needed: 1,
    used: async () => (await new EC2().describeAddresses({})).Addresses.filter((each) => !each.ServiceManaged).length,
  },
  {
    what: 'network load balancers',
    service: ELB,
    code: 'L-69A177A2',
    needed: 1,
    async used() {
      const { LoadBalancers } = await new ElasticLoadBalancingV2().describeLoadBalancers({});
      return LoadBalancers.filter(({ Type }) => Type === 'network').length;
    },
  },
  {
    what: 'classic load balancers',
    service: ELB,
    code: 'L-E9E9831D',
    needed: 1,
    used: async () => (await new ElasticLoadBalancing().describeLoadBalancers({})).LoadBalancerDescriptions.length,
  },
];

export async function checkQuotas() {
  const [short, unknown] = [[], []];
  for (const { what, service, code, needed, used } of NEEDS) {
    const limit = await limitOf({ service, code }).catch((error) => {
      if (error.name !== 'NoSuchResourceException') throw error;
    });
    const inUse = await used();
    if (limit === undefined) unknown.push(what);
    else if (inUse + needed > limit)
      short.push(`${what}: it needs ${needed}, and ${inUse} of ${limit} are in use (${service} quota ${code})`);
  }
  assert.ok(short.length === 0, `Nothing was made. Raise these in Service Quotas. ${short.join('; ')}.`);
  return unknown.length > 0 ? `AWS gives no quota of ${unknown.join(', ')}.` : undefined;
}
