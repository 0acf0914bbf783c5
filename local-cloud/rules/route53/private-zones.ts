// Sources: SDK AssociateVPCWithHostedZone, DisassociateVPCFromHostedZone, HostedZoneConfig.
import type { GetHostedZoneResponse } from '@aws-sdk/client-route-53';
import { unless } from '../../../lib/aws/errors';
import type { Call } from '../../endpoint/call';
import { AwsError } from '../../endpoint/reply';
import { guard, type RuleSet } from '../../endpoint/rule';
import { parseXml, text } from '../../endpoint/xml';

export const privateZones: RuleSet = ({ moto }) => {
  const zoneOf = ({ params }: Call): Promise<GetHostedZoneResponse | undefined> =>
    unless(moto.route53.getHostedZone({ Id: params.HostedZoneId }), 'NoSuchHostedZone');
  const vpcOf = ({ body, action }: Call): string => text(parseXml(body), `${action}Request.VPC.VPCId`);

  return [
    {
      service: 'route53',
      actions: ['CreateHostedZone'],
      // The comment is optional, but moto breaks without one.
      handle(call, next) {
        if (call.body.includes('<Comment')) return next(call);
        const body = call.body.toString().replace('<HostedZoneConfig>', '$&<Comment/>');
        return next({ ...call, body: Buffer.from(body) });
      },
    },
    guard('route53', ['AssociateVPCWithHostedZone'], async (call) => {
      if ((await zoneOf(call))?.VPCs?.some(({ VPCId }) => VPCId === vpcOf(call))) {
        throw new AwsError('ConflictingDomainExists', `The VPC ${vpcOf(call)} is already associated with the zone.`);
      }
    }),
    guard('route53', ['DisassociateVPCFromHostedZone'], async (call) => {
      const zone = await zoneOf(call);
      if (zone && !zone.VPCs?.some(({ VPCId }) => VPCId === vpcOf(call))) {
        throw new AwsError('VPCAssociationNotFound', `The VPC ${vpcOf(call)} is not associated with the zone.`, 404);
      }
    }),
  ];
};
