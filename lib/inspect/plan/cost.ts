import { PIECE_SECONDS } from '../../protocol/changes';
import { loadBalancerSubnets } from '../../resources/load-balancer/load-balancer';
import { natHosts } from '../../resources/network/layout';
import { schemesOf } from '../../resources/shared/endpoints';
import { chunks } from '../../resources/shared/pages';
import { awakeShare } from '../../spec/calendar';
import { machineGroups, subnetsOfGroup } from '../../spec/groups';
import type { ClusterSpec } from '../../spec/schema';
import type { ResolvedNetwork } from '../../store/table/records';
import { FALLBACK, type Price, type Product, priceOf } from './prices';

const HOURS_A_MONTH = 730;
const PRICES_AT_ONCE = 5;

export interface CostItem {
  item: string;
  /** How many, or for volumes how many GiB. */
  quantity: number;
  /** `null` if the price is unknown. */
  monthlyUsd: number | null;
  source: Price['source'] | 'unknown';
}

export interface Cost {
  /** The sum of the items whose price is known. */
  monthlyCostUsd: number;
  /** For a month in which the cluster stays stopped. */
  asleepUsd: number;
  items: CostItem[];
  /** Where the prices come from, and what the sum leaves out. */
  notes: string[];
}

interface Usage {
  item: string;
  product: Product;
  quantity: number;
  /** How much of that is still there while the cluster is stopped. */
  kept: number;
}

export function cents(usd: number): number {
  return Math.round(usd * 100) / 100;
}

function usageOf(spec: ClusterSpec, network: ResolvedNetwork): Usage[] {
  const byItem = new Map<string, Usage>();
  const add = (item: string, product: Product, quantity: number, kept = 0): void => {
    if (quantity > 0) byItem.set(item, { item, product, kept, quantity: quantity + (byItem.get(item)?.quantity ?? 0) });
  };
  const nats = natHosts({ spec, resolved: network }).length;
  const schemes = schemesOf(spec);
  const keptAddresses = nats + (schemes.includes('public') ? loadBalancerSubnets(network.subnets, 'public').length : 0);
  let addresses = keptAddresses;

  for (const group of machineGroups(spec)) {
    const [type] = group.instanceTypes;
    add(`${group.pool} machines (${type})`, `instance/${type}`, group.min);
    for (const volume of [{ type: group.volumeType, size: group.volumeSize }, ...group.volumes]) {
      add(`${group.pool} volumes (${volume.type}, GiB)`, `volume/${volume.type}`, group.min * volume.size);
    }
    if (subnetsOfGroup(spec, group, network.subnets).some((subnet) => subnet.type === 'public')) addresses += group.min;
  }
  const etcdGiB = spec.controlPlane.count * spec.controlPlane.etcdVolume.size;
  add('etcd volumes (gp3, GiB)', 'volume/gp3', etcdGiB, etcdGiB);
  add('NAT gateways', 'nat-gateway', nats);
  add('network load balancers', 'load-balancer', schemes.length, schemes.length);
  add('public IPv4 addresses', 'public-address', addresses, keptAddresses);
  const { enabled, continuous, copyTo } = spec.backup;
  if (enabled && continuous) {
    // A piece reads the settings and the keys, and is read again to be copied. Each member checks the chain every minute.
    const [pieces, checks] = [(HOURS_A_MONTH * 3600) / PIECE_SECONDS, HOURS_A_MONTH * 60 * spec.controlPlane.count];
    const copies = copyTo ? pieces : 0;
    add('continuous backup (S3 writes and lists)', 'request/s3-write', pieces + copies + checks);
    add('continuous backup (S3 reads)', 'request/s3-read', 2 * pieces + copies + checks);
    add('continuous backup (KMS requests)', 'request/kms', 2 * pieces + copies);
  }
  return [...byItem.values()];
}

function notesOn(spec: ClusterSpec, items: CostItem[], region: string): string[] {
  const from = (source: CostItem['source']): string[] =>
    items.filter((each) => each.source === source).map(({ item }) => item);
  const [listed, tabled, unknown] = [from('pricing-api'), from('fallback-table'), from('unknown')];
  const groups = machineGroups(spec);
  const table = `a table of ${FALLBACK.region} prices dated ${FALLBACK.date}`;
  const elsewhere = region === FALLBACK.region ? '' : ` Prices in ${region} may differ.`;
  return [
    listed.length > 0 &&
      `Prices are from the AWS Pricing API for ${region}${tabled.length ? ', where it had them' : ''}.`,
    tabled.length > 0 &&
      `The Pricing API gave no ${listed.length ? `price for ${tabled.join(', ')}` : 'prices'}, so the estimate uses ${table}.${elsewhere}`,
    unknown.length > 0 && `The total leaves out what has no known price: ${unknown.join(', ')}.`,
    `The estimate is for ${HOURS_A_MONTH} hours, with each group at its minimum size and first type. It leaves out traffic, load balancer capacity units, IOPS and throughput, the storage of backups and what workloads create.`,
    spec.backup.enabled &&
      spec.backup.continuous &&
      'Continuous backup is counted as if etcd changed all the time, which is its ceiling.',
    groups.some(({ spot }) => spot) && 'Spot machines are counted at the On-Demand price, which is their ceiling.',
    groups.some(({ instanceTypes }) => instanceTypes.some((type) => /^t[34]/.test(type))) &&
      'T3 and T4 machines have unlimited CPU credits by default, which cost extra under steady load.',
  ].filter((note) => note !== false);
}

const sumOf = (items: CostItem[]): number => cents(items.reduce((sum, { monthlyUsd }) => sum + (monthlyUsd ?? 0), 0));

export async function monthlyCost(spec: ClusterSpec, network: ResolvedNetwork, region: string): Promise<Cost> {
  const usage = usageOf(spec, network);
  const prices = new Map<Product, Price | undefined>();
  for (const batch of chunks([...new Set(usage.map(({ product }) => product))], PRICES_AT_ONCE)) {
    await Promise.all(batch.map(async (product) => prices.set(product, await priceOf(product, region))));
  }
  const itemsAt = (awake: number): CostItem[] =>
    usage.map(({ item, product, quantity, kept }) => {
      const price = prices.get(product);
      if (!price) return { item, quantity, monthlyUsd: null, source: 'unknown' };
      const periods = /^(volume|request)\//.test(product) ? 1 : HOURS_A_MONTH;
      const mean = kept + awake * (quantity - kept);
      return { item, quantity, monthlyUsd: cents(price.usd * mean * periods), source: price.source };
    });
  const awake = spec.schedule && awakeShare(spec.schedule, new Date(new Date().toISOString().slice(0, 10)));
  const items = itemsAt(awake ?? 1);
  const scheduled =
    awake === undefined
      ? spec.schedule && 'The schedule lacks a stop or a start, so the estimate is for a cluster that always runs.'
      : `By its schedule the cluster runs ${Math.round(awake * HOURS_A_MONTH)} hours a month, and the estimate counts that. Always running, it would cost $${sumOf(itemsAt(1)).toFixed(2)}.`;
  const notes = [...notesOn(spec, items, region), ...(scheduled ? [scheduled] : [])];
  return { monthlyCostUsd: sumOf(items), asleepUsd: sumOf(itemsAt(0)), items, notes };
}
