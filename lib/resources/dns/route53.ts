import {
  GetChangeCommand,
  GetHostedZoneCommand,
  type GetHostedZoneResponse,
  ListResourceRecordSetsCommand,
  type ResourceRecordSet,
} from '@aws-sdk/client-route-53';
import { emptyAnswer, unless } from '../../aws/errors';
import { route53 } from '../../aws/route53';

/** The types that answer a client's look-up of the name. Others, such as TXT, may share it. */
const ADDRESS_TYPES = ['A', 'AAAA', 'CNAME'];

export function bareName(name = ''): string {
  return name.toLowerCase().replace(/\.$/, '');
}

/** `/hostedzone/Z1` and `/change/C1` without their prefix. */
export function bareId(id = ''): string {
  return id.replace(/^.*\//, '');
}

export function aliasTarget({ AliasTarget }: ResourceRecordSet): string | undefined {
  return AliasTarget && bareName(AliasTarget.DNSName).replace(/^dualstack\./, '');
}

export function describeRecord(record: ResourceRecordSet): string {
  const values = aliasTarget(record) ?? record.ResourceRecords?.map(({ Value }) => Value).join(', ');
  return `${record.Type} record ${bareName(record.Name)}, which points to ${values}`;
}

export async function addressRecords(HostedZoneId: string, name: string): Promise<ResourceRecordSet[]> {
  const found: ResourceRecordSet[] = [];
  let start: object = { StartRecordName: name };
  for (;;) {
    const page = await route53().send(new ListResourceRecordSetsCommand({ HostedZoneId, MaxItems: 20, ...start }));
    if (page.IsTruncated === undefined) throw emptyAnswer('ListResourceRecordSets');
    const named = (page.ResourceRecordSets ?? []).filter(({ Name }) => bareName(Name) === name);
    found.push(...named.filter(({ Type = '' }) => ADDRESS_TYPES.includes(Type)));
    if (!page.IsTruncated || bareName(page.NextRecordName) !== name) return found;
    start = {
      StartRecordName: name,
      StartRecordType: page.NextRecordType,
      StartRecordIdentifier: page.NextRecordIdentifier,
    };
  }
}

export async function getZone(Id: string): Promise<GetHostedZoneResponse | undefined> {
  const reply = await unless(route53().send(new GetHostedZoneCommand({ Id })), 'NoSuchHostedZone');
  if (reply && !reply.HostedZone) throw emptyAnswer('GetHostedZone');
  return reply;
}

export async function isInSync(Id: string): Promise<boolean> {
  const reply = await unless(route53().send(new GetChangeCommand({ Id })), 'NoSuchChange');
  return reply?.ChangeInfo?.Status === 'INSYNC';
}
