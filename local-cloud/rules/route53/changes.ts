// Sources: SDK GetChange (PENDING, then INSYNC); SDK PriorRequestNotComplete (changes to one zone must not overlap).
import { randomBytes } from 'node:crypto';
import { AwsError, documentReply, editXml } from '../../endpoint/reply';
import type { RuleSet } from '../../endpoint/rule';
import type { Xml } from '../../endpoint/xml';

export const dnsChanges: RuleSet = ({ clock, duration }) => {
  const changes = new Map<string, { SubmittedAt: string; inSyncAt: number }>();
  const busyZones = new Set<string | undefined>();

  function infoOf(id: string): Xml {
    const change = changes.get(id);
    if (!change) throw new AwsError('NoSuchChange', `A change with the ID ${id} does not exist.`, 404);
    const Status = clock.now() < change.inSyncAt ? 'PENDING' : 'INSYNC';
    return { Id: `/change/${id}`, Status, SubmittedAt: change.SubmittedAt };
  }

  return [
    {
      service: 'route53',
      actions: ['ChangeResourceRecordSets'],
      async handle(call, next) {
        const zone = call.params.HostedZoneId;
        if (busyZones.has(zone)) {
          throw new AwsError('PriorRequestNotComplete', 'Route 53 was still processing a prior request.');
        }
        busyZones.add(zone);
        return next(call).finally(() => busyZones.delete(zone));
      },
    },
    {
      service: 'route53',
      actions: [
        'ChangeResourceRecordSets',
        'CreateHostedZone',
        'DeleteHostedZone',
        'AssociateVPCWithHostedZone',
        'DisassociateVPCFromHostedZone',
      ],
      handle: async (call, next) =>
        editXml(await next(call), (result) => {
          const id = `C${randomBytes(10).toString('hex').toUpperCase()}`;
          const inSyncAt = clock.now() + duration('dnsChange', call.action);
          changes.set(id, { SubmittedAt: new Date().toISOString(), inSyncAt });
          result.ChangeInfo = infoOf(id);
        }),
    },
    {
      service: 'route53',
      actions: ['GetChange'],
      handle: async ({ params }) => documentReply({ GetChangeResponse: { ChangeInfo: infoOf(params.ChangeId ?? '') } }),
    },
  ];
};
