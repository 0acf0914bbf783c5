// Lets a VPC that we create see the user's private zone. A borrowed VPC must be associated already.
import {
  AssociateVPCWithHostedZoneCommand,
  DisassociateVPCFromHostedZoneCommand,
  type VPC,
  type VPCRegion,
} from '@aws-sdk/client-route-53';
import { isError, unless } from '../../aws/errors';
import { route53 } from '../../aws/route53';
import { SETTLE_SECONDS, secondsSince } from '../shared/create-once';
import { storedIds } from '../shared/keys';
import { together } from '../shared/pages';
import { anywhere } from '../shared/permissions';
import { requiredValue } from '../shared/refs';
import { type Blueprint, done, failed, type Observed, pending, type Ref, type Resource, ref } from '../shared/resource';
import { isZoneAllowed, onZones, zoneNotAllowed } from './allowed-zones';
import { getZone } from './route53';

export interface ZoneAssociationProps {
  zoneId: string;
  vpcId: Ref;
}

const KIND = 'zone-association';

function vpcOf({ stack }: Blueprint, VPCId: string): VPC {
  return { VPCId, VPCRegion: stack.region as VPCRegion };
}

async function isAssociated(zoneId: string, vpcId: string): Promise<boolean> {
  return (await getZone(zoneId))?.VPCs?.some(({ VPCId }) => VPCId === vpcId) ?? false;
}

export const zoneAssociation: Resource<ZoneAssociationProps, Observed & { zoneId: string; vpcId: string }> = {
  kind: KIND,

  desired({ spec, resolved: { dns } }) {
    if (!dns?.zoneId || !dns.private || spec.network.vpcId) return [];
    const label = `association of the VPC with private zone ${dns.zoneId}`;
    return [{ key: `${KIND}/${dns.zoneId}`, label, props: { zoneId: dns.zoneId, vpcId: ref('vpc') }, needs: ['vpc'] }];
  },

  // The id is stored before the call, so the stored ids cover every association of ours.
  async observe(context) {
    const found = [...storedIds(context, KIND)].map(async ([id, key]) => {
      const [zoneId = '', vpcId = ''] = id.split('/');
      const label = `association of ${vpcId} with private zone ${zoneId}`;
      const isThere = !isZoneAllowed(context.cluster.stack, zoneId) || (await isAssociated(zoneId, vpcId));
      return isThere ? [{ key, id, label, zoneId, vpcId }] : [];
    });
    return (await together(found)).flat();
  },

  diff: () => [],

  async ensure(context, { key, label, props }) {
    const vpcId = requiredValue(context, props.vpcId);
    const id = `${props.zoneId}/${vpcId}`;
    const isStored = context.state[key]?.id === id;
    if (!isZoneAllowed(context.cluster.stack, props.zoneId))
      return isStored ? done : zoneNotAllowed(props.zoneId, label);
    if (!isStored) await context.save(key, { id });
    if (await isAssociated(props.zoneId, vpcId)) return done;
    try {
      const input = { HostedZoneId: props.zoneId, VPC: vpcOf(context.cluster, vpcId) };
      await route53().send(new AssociateVPCWithHostedZoneCommand(input));
      return done;
    } catch (error) {
      // The VPC is too new for Route 53, or an earlier request got through.
      const passing = isError(error, 'InvalidVPCId', 'ConflictingDomainExists');
      if (!passing || secondsSince(context, 'refusedSince') > SETTLE_SECONDS * 2) throw error;
      return pending(`Route 53 to accept the ${label}`);
    }
  },

  async remove({ cluster }, { label, zoneId, vpcId }) {
    if (!isZoneAllowed(cluster.stack, zoneId)) return zoneNotAllowed(zoneId, label);
    try {
      const command = new DisassociateVPCFromHostedZoneCommand({ HostedZoneId: zoneId, VPC: vpcOf(cluster, vpcId) });
      await unless(route53().send(command), 'VPCAssociationNotFound', 'NoSuchHostedZone');
      return done;
    } catch (error) {
      if (!isError(error, 'LastVPCAssociation')) throw error;
      const message = `${vpcId} is the last VPC of your private zone ${zoneId}, and a private zone must keep one.`;
      return failed(
        'BlockedByForeignResource',
        message,
        'Associate another VPC or delete the zone, then delete again.',
      );
    }
  },

  removeAfter: [],

  permissions: (stack) => ({
    observe: [onZones(stack, 'GetHostedZone')],
    ensure: [onZones(stack, 'AssociateVPCWithHostedZone'), anywhere('ec2:DescribeVpcs')],
    remove: [onZones(stack, 'DisassociateVPCFromHostedZone'), anywhere('ec2:DescribeVpcs')],
  }),
};
