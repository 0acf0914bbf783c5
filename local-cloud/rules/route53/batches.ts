// Source: SDK ChangeResourceRecordSets (a batch is atomic, and a DELETE must repeat the record exactly).
import { unless } from '../../../lib/aws/errors';
import type { Call, Params } from '../../endpoint/call';
import { AwsError, xmlResult } from '../../endpoint/reply';
import type { Next, RuleSet } from '../../endpoint/rule';
import { elements, parseXml, text, texts, type Xml } from '../../endpoint/xml';

function plain(name: string): string {
  return name.toLowerCase().replaceAll('\\052', '*').replace(/\.$/, '');
}

function identityOf(record: Xml): string {
  return [plain(text(record, 'Name')), text(record, 'Type'), text(record, 'SetIdentifier')].join(' ');
}

function contentOf(record: Xml): string {
  const alias = ['HostedZoneId', 'DNSName', 'EvaluateTargetHealth'].map((f) => plain(text(record, `AliasTarget.${f}`)));
  const values = texts(record, 'ResourceRecords.ResourceRecord.Value').sort();
  return JSON.stringify(record.AliasTarget ? alias : [text(record, 'TTL'), values]);
}

async function recordsOf(call: Call, next: Next): Promise<Xml[]> {
  const records: Xml[] = [];
  for (let start: Params | undefined = {}; start; ) {
    const url = `${call.url.split('?')[0]}?${new URLSearchParams(start)}`;
    const page = xmlResult(
      await next({ ...call, action: 'ListResourceRecordSets', method: 'GET', url, body: Buffer.alloc(0) }),
    );
    records.push(...elements(page, 'ResourceRecordSets.ResourceRecordSet'));
    const isLast = text(page, 'IsTruncated') !== 'true';
    start = isLast ? undefined : { name: text(page, 'NextRecordName'), type: text(page, 'NextRecordType') };
  }
  return records;
}

/** Plays the batch on a copy of the zone, and throws at the first change that AWS would refuse. */
function rehearse(zone: string, existing: Xml[], changes: Xml[]): void {
  const records = new Map(existing.map((record) => [identityOf(record), record]));
  for (const change of changes) {
    const action = text(change, 'Action');
    const [record = {}] = elements(change, 'ResourceRecordSet');
    const [name, type] = [plain(text(record, 'Name')), text(record, 'Type')];
    const current = records.get(identityOf(record));
    const refuse = (reason: string): never => {
      const attempt = `Tried to ${action.toLowerCase()} resource record set [name='${name}.', type='${type}']`;
      throw new AwsError('InvalidChangeBatch', `[${attempt} but ${reason}]`);
    };

    if (name !== zone && !name.endsWith(`.${zone}`)) refuse(`it is not permitted in zone ${zone}.`);
    if (action === 'CREATE' && current) refuse('it already exists');
    if (action === 'DELETE') {
      if (!current) refuse('it was not found');
      else if (contentOf(current) !== contentOf(record)) refuse('the values provided do not match the current values');
      records.delete(identityOf(record));
      continue;
    }
    const otherTypes = [...records.values()]
      .filter((other) => plain(text(other, 'Name')) === name && text(other, 'Type') !== type)
      .map((other) => text(other, 'Type'));
    if (otherTypes.includes('CNAME') || (type === 'CNAME' && otherTypes.length > 0)) {
      refuse('a CNAME cannot share its name with other records');
    }
    records.set(identityOf(record), record);
  }
}

export const changeBatches: RuleSet = ({ moto }) => [
  {
    service: 'route53',
    actions: ['ChangeResourceRecordSets'],
    async handle(call, next) {
      const Id = call.params.HostedZoneId;
      const zone = (await unless(moto.route53.getHostedZone({ Id }), 'NoSuchHostedZone'))?.HostedZone?.Name;
      if (!zone) throw new AwsError('NoSuchHostedZone', `No hosted zone found with ID: ${Id}`, 404);
      const changes = elements(parseXml(call.body), 'ChangeResourceRecordSetsRequest.ChangeBatch.Changes.Change');
      rehearse(plain(zone), await recordsOf(call, next), changes);
      return next(call);
    },
  },
];
