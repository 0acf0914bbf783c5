import type { RuleContext } from '../../endpoint/rule';

export interface Quota {
  service: string;
  code: string;
  title: string;
}

export const QUOTAS = {
  vpcs: { service: 'vpc', code: 'L-F678F1CE', title: 'VPCs per Region' },
  natGateways: { service: 'vpc', code: 'L-FE5A380F', title: 'NAT gateways per Availability Zone' },
  addresses: { service: 'ec2', code: 'L-0263D0A3', title: 'EC2-VPC Elastic IPs' },
  onDemandVcpus: { service: 'ec2', code: 'L-1216C47A', title: 'Running On-Demand Standard instances' },
  spotVcpus: { service: 'ec2', code: 'L-34B43A08', title: 'All Standard Spot Instance Requests' },
  networkLoadBalancers: {
    service: 'elasticloadbalancing',
    code: 'L-69A177A2',
    title: 'Network Load Balancers per Region',
  },
} satisfies Record<string, Quota>;

export const AMPLE = 100_000;

export function limitOf({ quotas }: RuleContext, quota: Quota): number {
  return quotas[quota.code] ?? AMPLE;
}

/** Reads `{"L-0263D0A3": 5}` or `{"addresses": 5}`, and gives the limits by code. */
export function parseQuotas(input: unknown): Record<string, number> {
  if (typeof input !== 'object' || input === null || Array.isArray(input)) {
    throw new Error('Quotas must be a JSON object of limits by quota code, such as {"L-0263D0A3": 5}.');
  }
  const known = Object.entries(QUOTAS);
  const limits: Record<string, number> = {};
  for (const [key, limit] of Object.entries(input)) {
    const quota = known.find(([name, { service, code }]) => [name, code, `${service}/${code}`].includes(key))?.[1];
    if (!quota) {
      const choices = known.map(([name, { code }]) => `${code} (${name})`).join(', ');
      throw new Error(`The local cloud has no quota ${JSON.stringify(key)}. It has ${choices}.`);
    }
    if (!Number.isInteger(limit) || limit < 0) {
      throw new Error(`The quota ${key} must be a whole number of 0 or more, not ${JSON.stringify(limit)}.`);
    }
    limits[quota.code] = limit;
  }
  return limits;
}
