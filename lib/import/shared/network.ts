// Ranges and subnets, as the formats have them in common.

import { DEFAULT_POD_CIDR, DEFAULT_SERVICE_CIDR } from '../../spec/sections/network';
import { canonicalCidr, isCidr, overlaps, parseCidr } from '../../spec/values/cidr';
import type { NetworkDraft } from './conversion';
import type { Field } from './field';

export const IPV4_ONLY = "Slipway's clusters are IPv4 only";
export const OPEN_INSIDE =
  'every address that has a route to the internal load balancer may reach the API, which is wider than before: narrow it with spec.api.allowedCidrs';

export interface SubnetDraft {
  name?: string;
  zone?: string;
  type?: 'public' | 'private';
  cidr?: string;
  id?: string;
  egress?: string;
}

/** As AWS stores it: without host bits. */
export function rangeOf(field: Field): string | undefined {
  const text = field.text();
  if (text?.includes(':')) return field.drop(IPV4_ONLY);
  if (!text || !isCidr(text) || canonicalCidr(text) === text) return text;
  field.change(`becomes ${canonicalCidr(text)}, the same range without host bits`);
  return canonicalCidr(text);
}

/** Of a VPC or a subnet. One that AWS would not have is left to the existing VPC to decide. */
export function awsRangeOf(field: Field, inExistingVpc: boolean): string | undefined {
  const cidr = rangeOf(field);
  if (!cidr || !inExistingVpc || !isCidr(cidr) || parseCidr(cidr).prefix >= 16) return cidr;
  return field.drop('AWS has no range larger than a /16, so the ranges of the existing VPC are used');
}

/** Who may reach the API. What cannot be carried narrows the list, and never widens it. */
export function allowedSources(field: Field): string[] {
  const sources = field
    .items()
    .flatMap((item) => (String(item.value).includes(':') ? item.drop(IPV4_ONLY, 'access') : rangeOf(item)) ?? []);
  return [...new Set(sources)];
}

const INNER_RANGES = {
  podCidr: { usual: DEFAULT_POD_CIDR, shortest: 8, longest: 24 },
  serviceCidr: { usual: DEFAULT_SERVICE_CIDR, shortest: 12, longest: 27 },
};

/** The range of pods or of services, unless it is the default or cannot be used beside `others`. */
export function innerRange(
  field: Field,
  kind: keyof typeof INNER_RANGES,
  others: (string | undefined)[],
  cidr: string | undefined = rangeOf(field),
): string | undefined {
  const { usual, shortest, longest } = INNER_RANGES[kind];
  if (!cidr || !isCidr(cidr)) return cidr;
  const { prefix } = parseCidr(cidr);
  const clash = others.find((other) => other && isCidr(other) && overlaps(other, cidr));
  if (!clash && prefix >= shortest && prefix <= longest) return cidr === usual ? undefined : cidr;
  const why = clash ? `overlaps ${clash}` : `is not from /${shortest} to /${longest} in size`;
  return field.change(`spec.network.${kind} becomes ${usual}: ${cidr} ${why}`);
}

/** Whether the input says too little about its existing subnets, so that AWS has to be asked at the create. */
export function needsLookup(vpcId: string | undefined, subnets: SubnetDraft[]): boolean {
  return subnets.some(({ id, zone }) => id && !(vpcId && zone));
}

export function subnetFields(field: Field, vpcId: string | undefined, subnets: SubnetDraft[]): NetworkDraft {
  const lookUp = needsLookup(vpcId, subnets);
  if (lookUp)
    field.change('existing subnets go by id alone: the create reads their VPC, zones, ranges and routes from AWS');
  return {
    vpcId,
    subnetIds: lookUp ? [...new Set(subnets.flatMap(({ id }) => id ?? []))] : undefined,
    subnets: subnets.filter(({ id }) => !(lookUp && id)) as NetworkDraft['subnets'],
  };
}
