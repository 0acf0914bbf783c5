import { dnsRecord } from '../../resources/dns/record';
import { zoneAssociation } from '../../resources/dns/zone-association';
import { nested } from './hcl';
import { type Renderer, renderer } from './renderer';

export const dnsRenderers: Renderer[] = [
  renderer(dnsRecord, {
    type: 'aws_route53_record',
    name: () => 'api',
    render: ({ zoneId, name, targetName, targetZoneId }, { value }) => ({
      body: {
        zone_id: zoneId,
        name,
        type: 'A',
        alias: nested({ name: value(targetName), zone_id: value(targetZoneId), evaluate_target_health: false }),
      },
      importId: `${zoneId}_${name}_A`,
    }),
  }),

  renderer(zoneAssociation, {
    type: 'aws_route53_zone_association',
    name: () => 'this',
    render: ({ zoneId, vpcId }, { value, seen }) => ({
      body: { zone_id: zoneId, vpc_id: value(vpcId) },
      importId: `${zoneId}:${seen?.vpcId}`,
    }),
  }),
];
