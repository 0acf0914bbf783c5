// The records that the catalogue's external-dns made. Beside each it keeps a TXT record, its mark, which names the cluster.
import {
  ChangeResourceRecordSetsCommand,
  ListResourceRecordSetsCommand,
  type ResourceRecordSet,
} from '@aws-sdk/client-route-53';
import { emptyAnswer, isError, unless } from '../../aws/errors';
import { route53 } from '../../aws/route53';
import { messageOf } from '../../failure';
import { few } from '../../phrases';
import { isZoneAllowed, onZones, zoneNotAllowed } from '../dns/allowed-zones';
import { bareName } from '../dns/route53';
import { EXTERNAL_DNS_TYPES } from '../identity/addon-statements';
import { chunks } from '../shared/pages';
import { done, type Observed, pending, type ReadContext } from '../shared/resource';
import { leftover } from './leftover';

/** With its dot, the mark of a zone's own name is inside the zone too. external-dns's default would leave that one unmarked. */
export const MARK_PREFIX = 'external-dns-%{record_type}.';
const MARK_NAME = /^external-dns-([a-z]+)\.(.+)$/;
/** Route 53 takes 1,000 values and 32,000 characters in a request. */
const MARKS_IN_REQUEST = 20;

interface Mark {
  record: ResourceRecordSet;
  owner?: string;
  /** Of what it marks. */
  name: string;
  type: string;
}

interface SeenRecords extends Observed {
  zoneId: string;
  /** Absent if the stack no longer allows the zone. */
  records?: ResourceRecordSet[];
}

async function listZone(HostedZoneId: string): Promise<ResourceRecordSet[]> {
  const records: ResourceRecordSet[] = [];
  for (let start: object = {}; ; ) {
    const command = new ListResourceRecordSetsCommand({ HostedZoneId, ...start });
    const page = await unless(route53().send(command), 'NoSuchHostedZone');
    if (!page) return [];
    // Every zone has at least its SOA and NS records.
    if (!page.ResourceRecordSets?.length) throw emptyAnswer('ListResourceRecordSets');
    records.push(...page.ResourceRecordSets);
    if (!page.IsTruncated) return records;
    start = {
      StartRecordName: page.NextRecordName,
      StartRecordType: page.NextRecordType,
      StartRecordIdentifier: page.NextRecordIdentifier,
    };
  }
}

function markOf(record: ResourceRecordSet): Mark[] {
  const [, type, name] = MARK_NAME.exec(bareName(record.Name)) ?? [];
  const text = record.ResourceRecords?.[0]?.Value ?? '';
  if (record.Type !== 'TXT' || !type || !name || !text.includes('heritage=external-dns')) return [];
  return [{ record, name, type: type.toUpperCase(), owner: /external-dns\/owner=([^,"]*)/.exec(text)?.[1] }];
}

/** external-dns marks an alias of type A as a CNAME. */
function isMarkOf({ type, record: mark }: Mark, record: ResourceRecordSet): boolean {
  const isAlias = record.Type === 'A' && record.AliasTarget !== undefined;
  return record.SetIdentifier === mark.SetIdentifier && (record.Type === type || (type === 'CNAME' && isAlias));
}

function byName<Item>(items: Item[], nameOf: (item: Item) => string): Map<string, Item[]> {
  const groups = new Map<string, Item[]>();
  for (const item of items) groups.set(nameOf(item), [...(groups.get(nameOf(item)) ?? []), item]);
  return groups;
}

/** Pure. For each name, the cluster's marks and what they mark. A record that another owner marks too is left. */
export function ownedRecords(zone: ResourceRecordSet[], clusterId: string): ResourceRecordSet[][] {
  const records = byName(zone, ({ Name }) => bareName(Name));
  return [...byName(zone.flatMap(markOf), ({ name }) => name)].flatMap(([name, marks]) => {
    const ours = marks.filter(({ owner, type }) => owner === clusterId && EXTERNAL_DNS_TYPES.includes(type));
    const marked = (records.get(name) ?? []).filter((record) => {
      const claims = marks.filter((mark) => isMarkOf(mark, record));
      return claims.length > 0 && claims.every((mark) => ours.includes(mark));
    });
    return ours.length > 0 ? [[...marked, ...ours.map(({ record }) => record)]] : [];
  });
}

async function observeZone({ cluster }: ReadContext, zoneId: string): Promise<SeenRecords[]> {
  if (!isZoneAllowed(cluster.stack, zoneId)) return [{ id: zoneId, label: 'set of records of external-dns', zoneId }];
  return chunks(ownedRecords(await listZone(zoneId), cluster.id), MARKS_IN_REQUEST).map((some) => {
    const names = some.map(([first]) => bareName(first?.Name));
    return { id: `${zoneId}/${names[0]}`, label: `external-dns's records ${few(names)}`, zoneId, records: some.flat() };
  });
}

export const externalDnsRecords = leftover<SeenRecords>({
  kind: 'external-dns-records',

  async observe(context) {
    const seen: SeenRecords[] = [];
    for (const zoneId of context.cluster.resolved.externalDnsZones ?? [])
      seen.push(...(await observeZone(context, zoneId)));
    return seen;
  },

  async remove(_context, { label, zoneId, records }) {
    if (!records) return zoneNotAllowed(zoneId, label);
    // A batch goes whole or not at all, so no record is left without its mark.
    const Changes = records.map((ResourceRecordSet) => ({ Action: 'DELETE' as const, ResourceRecordSet }));
    const command = new ChangeResourceRecordSetsCommand({ HostedZoneId: zoneId, ChangeBatch: { Changes } });
    try {
      await unless(route53().send(command), 'NoSuchHostedZone');
      return done;
    } catch (error) {
      if (!isError(error, 'InvalidChangeBatch')) throw error;
      // Usually a record has gone or changed since it was read, and the next listing tells which.
      return pending(`Route 53 to take the removal of ${label}: ${messageOf(error)}`);
    }
  },

  // While it runs, it would make them again.
  removeAfter: ['instance-group'],

  permissions: (stack) => ({
    observe: [onZones(stack, 'ListResourceRecordSets')],
    ensure: [],
    remove: [
      {
        ...onZones(stack, 'ChangeResourceRecordSets'),
        conditions: {
          'ForAllValues:StringEquals': {
            'route53:ChangeResourceRecordSetsActions': ['DELETE'],
            'route53:ChangeResourceRecordSetsRecordTypes': EXTERNAL_DNS_TYPES,
          },
        },
      },
    ],
  }),
});
