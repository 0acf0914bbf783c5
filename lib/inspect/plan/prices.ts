// List prices in US dollars: from the Pricing API, or failing that from a small dated table.
import { GetProductsCommand } from '@aws-sdk/client-pricing';
import { pricing } from '../../aws/pricing';
import { allPages } from '../../resources/shared/pages';

/** A machine, a gateway, a load balancer and an address are priced by the hour, a volume by the GB-month, and a request singly. */
export type Product =
  | 'nat-gateway'
  | 'load-balancer'
  | 'public-address'
  | `instance/${string}`
  | `volume/${string}`
  | `request/${'s3-write' | 's3-read' | 'kms'}`;

export interface Price {
  usd: number;
  source: 'pricing-api' | 'fallback-table';
}

export const FALLBACK: { region: string; date: string; prices: Partial<Record<Product, number>> } = {
  region: 'us-east-1',
  date: '2026-12-25',
  prices: {
    'nat-gateway': 0.045,
    'load-balancer': 0.0225,
    'public-address': 0.005,
    'volume/gp3': 0.08,
    'request/s3-write': 0.000005,
    'request/s3-read': 0.0000004,
    'request/kms': 0.000003,
    'instance/t3.medium': 0.0416,
    'instance/t3.large': 0.0832,
    'instance/m6i.large': 0.096,
  },
};

interface Query {
  service: string;
  terms: Record<string, string>;
  /** Picks the one charge that is meant. A usage type may start with a code for its region. */
  usage: RegExp;
}

interface PriceListEntry {
  product?: { attributes?: { usagetype?: string } };
  terms?: { OnDemand?: Record<string, { priceDimensions?: Record<string, { pricePerUnit?: { USD?: string } }> }> };
}

const CACHE_MS = 6 * 3_600_000;
const cache = new Map<string, { usd: number; until: number }>();

function queryOf(product: Product): Query {
  const [kind, name = ''] = product.split('/');
  switch (kind) {
    case 'instance': {
      const plainLinux = { operatingSystem: 'Linux', tenancy: 'Shared', preInstalledSw: 'NA', capacitystatus: 'Used' };
      return { service: 'AmazonEC2', terms: { instanceType: name, ...plainLinux }, usage: /BoxUsage/ };
    }
    case 'volume':
      return { service: 'AmazonEC2', terms: { productFamily: 'Storage', volumeApiName: name }, usage: /VolumeUsage/ };
    case 'request': {
      if (name === 'kms') return { service: 'awskms', terms: {}, usage: /-KMS-Requests$/ };
      const tier = name === 's3-write' ? 'Tier1' : 'Tier2';
      return {
        service: 'AmazonS3',
        terms: { group: `S3-API-${tier}` },
        usage: new RegExp(`^(\\w+-)?Requests-${tier}$`),
      };
    }
    case 'nat-gateway':
      return { service: 'AmazonEC2', terms: { productFamily: 'NAT Gateway' }, usage: /^(\w+-)?NatGateway-Hours$/ };
    case 'load-balancer':
      return {
        service: 'AWSELB',
        terms: { productFamily: 'Load Balancer-Network' },
        usage: /^([A-Z0-9]{2,}-)?(?<!TS-)LoadBalancerUsage$/,
      };
    default:
      return { service: 'AmazonVPC', terms: { group: 'VPCPublicIPv4Address' }, usage: /PublicIPv4:InUseAddress$/ };
  }
}

async function listPrice(product: Product, regionCode: string): Promise<number | undefined> {
  const { service, terms, usage } = queryOf(product);
  const Filters = Object.entries({ ...terms, regionCode }).map(([Field, Value]) => ({
    Type: 'TERM_MATCH' as const,
    Field,
    Value,
  }));
  const entries = await allPages<PriceListEntry>(async (NextToken) => {
    const reply = await pricing().send(new GetProductsCommand({ ServiceCode: service, Filters, NextToken }));
    return {
      items: reply.PriceList?.map((text: unknown) => JSON.parse(String(text)) as PriceListEntry),
      next: reply.NextToken,
    };
  });
  return entries
    .filter((entry) => usage.test(entry.product?.attributes?.usagetype ?? ''))
    .flatMap((entry) => Object.values(entry.terms?.OnDemand ?? {}))
    .flatMap((term) => Object.values(term.priceDimensions ?? {}))
    .map(({ pricePerUnit }) => Number(pricePerUnit?.USD))
    .find((usd) => usd > 0);
}

/** `undefined` if neither has it. An estimate is never a reason to fail, so any error leads to the table. */
export async function priceOf(product: Product, region: string): Promise<Price | undefined> {
  const key = `${region}/${product}`;
  const cached = cache.get(key);
  if (cached && cached.until > Date.now()) return { usd: cached.usd, source: 'pricing-api' };

  const usd = await listPrice(product, region).catch(() => undefined);
  if (usd !== undefined) {
    cache.set(key, { usd, until: Date.now() + CACHE_MS });
    return { usd, source: 'pricing-api' };
  }
  const fallback = FALLBACK.prices[product];
  return fallback === undefined ? undefined : { usd: fallback, source: 'fallback-table' };
}
