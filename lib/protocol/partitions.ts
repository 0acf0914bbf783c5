// AWS's partitions. The SDK exports no list of them, so a test compares this one with its own.

export interface Partition {
  name: string;
  /** Of its endpoints. */
  domain: string;
}

const COMMERCIAL: Partition = { name: 'aws', domain: 'amazonaws.com' };

/** By how their regions' names start. */
const OTHERS: Record<string, Partition> = {
  'cn-': { name: 'aws-cn', domain: 'amazonaws.com.cn' },
  'us-gov-': { name: 'aws-us-gov', domain: 'amazonaws.com' },
  'eusc-': { name: 'aws-eusc', domain: 'amazonaws.eu' },
  'us-iso-': { name: 'aws-iso', domain: 'c2s.ic.gov' },
  'us-isob-': { name: 'aws-iso-b', domain: 'sc2s.sgov.gov' },
  'eu-isoe-': { name: 'aws-iso-e', domain: 'cloud.adc-e.uk' },
  'us-isof-': { name: 'aws-iso-f', domain: 'csp.hci.ic.gov' },
};

export const AWS_DOMAINS: string[] = [...new Set([COMMERCIAL, ...Object.values(OTHERS)].map(({ domain }) => domain))];

export function partitionOf(region: string): Partition {
  return Object.entries(OTHERS).find(([start]) => region.startsWith(start))?.[1] ?? COMMERCIAL;
}
