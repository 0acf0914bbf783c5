// A table's default route. It is made while its NAT gateway is still coming up, so that traffic flows the moment it can.
import {
  CreateRouteCommand,
  DeleteRouteCommand,
  ReplaceRouteCommand,
  type Route,
  type RouteTable,
} from '@aws-sdk/client-ec2';
import { ec2 } from '../../aws/ec2';
import { unless } from '../../aws/errors';
import { SETTLE_SECONDS, secondsSince, whileIdsSpread } from '../shared/create-once';
import { changes } from '../shared/differences';
import { findEc2, observeEc2 } from '../shared/ec2-kind';
import { storedIds } from '../shared/keys';
import { anywhere, onOwned } from '../shared/permissions';
import { keysOf, knownValue, requiredValue } from '../shared/refs';
import { removeUnlessBlocked } from '../shared/removal';
import { done, type Observed, pending, type Ref, type Resource, ref } from '../shared/resource';
import { natGateways, routeTableKind } from './kinds';
import { type RouteTarget, routeTables } from './layout';

export const EVERYWHERE = '0.0.0.0/0';

export interface RouteProps {
  routeTableId: Ref;
  destination: string;
  target: RouteTarget;
}

const TARGET_FIELDS = {
  'internet-gateway': 'GatewayId',
  'nat-gateway': 'NatGatewayId',
  'transit-gateway': 'TransitGatewayId',
} as const;

export function defaultRoute({ Routes }: RouteTable): Route | undefined {
  return Routes?.find(({ DestinationCidrBlock }) => DestinationCidrBlock === EVERYWHERE);
}

export const route: Resource<RouteProps, Observed & { route: Route }> = {
  kind: 'route',

  desired: (cluster) =>
    routeTables(cluster).flatMap(({ name, serves, target }) => {
      if (!target) return [];
      const routeTableId = ref(`route-table/${name}`);
      return {
        key: `route/${name}`,
        label: `default route of ${serves}`,
        props: { routeTableId, destination: EVERYWHERE, target },
        ...(target.type === 'nat-gateway'
          ? { needs: keysOf(routeTableId), needsId: keysOf(target.id) }
          : { needs: keysOf(routeTableId, target.id) }),
      };
    }),

  async observe(context) {
    // Only a stored route is ours: under `egress: external` the user adds their own to our tables.
    const stored = storedIds(context, 'route');
    if (!stored.size) return [];
    return (await observeEc2(context, 'route-table', routeTableKind)).flatMap(({ id, item }) => {
      const [key, found] = [stored.get(id), defaultRoute(item)];
      return key && found ? [{ key, id, label: `default route of ${id}`, route: found }] : [];
    });
  },

  diff(context, { props: { target } }, seen) {
    const wanted = knownValue(context, target.id);
    if (!wanted || seen.route[TARGET_FIELDS[target.type]] !== wanted) {
      return changes(`it does not lead to ${wanted ?? `the new ${target.type}`}`);
    }
    return changes(seen.route.State === 'blackhole' && `${wanted} takes no traffic`);
  },

  ensure: (context, { key, label, props }) =>
    whileIdsSpread(context, label, async () => {
      const RouteTableId = requiredValue(context, props.routeTableId);
      const field = TARGET_FIELDS[props.target.type];
      const targetId = requiredValue(context, props.target.id);
      const input = { RouteTableId, DestinationCidrBlock: props.destination, [field]: targetId };

      const table = await findEc2(routeTableKind, RouteTableId);
      const existing = table && defaultRoute(table.item);
      if (context.state[key]?.id !== RouteTableId) await context.save(key, { id: RouteTableId });
      if (!existing) {
        // EC2 calls a gateway invalid until it has seen it attached to the table's VPC.
        const early = secondsSince(context, 'firstAsked') < SETTLE_SECONDS ? ['InvalidParameterValue'] : [];
        // It may not know a pending NAT gateway for a while. One that fails says so itself.
        const notYet = ['RouteAlreadyExists', 'InvalidNatGatewayID.NotFound', ...early];
        const created = await unless(ec2().send(new CreateRouteCommand(input)), ...notYet);
        return created ? done : pending(`the ${label} to appear`);
      }
      const waiting = pending(`${targetId} to take the traffic of the ${label}`);
      // Machines may be using the route as it is, and a stored gateway may be about to be made again.
      if (field === 'NatGatewayId' && (await findEc2(natGateways, targetId))?.item.State !== 'available')
        return waiting;
      if (existing[field] !== targetId) await ec2().send(new ReplaceRouteCommand(input));
      else if (existing.State === 'blackhole') return waiting;
      return done;
    }),

  remove: (context, seen) =>
    removeUnlessBlocked(context, seen, () =>
      ec2().send(new DeleteRouteCommand({ RouteTableId: seen.id, DestinationCidrBlock: EVERYWHERE })),
    ),

  removeAfter: [],

  permissions: (stack) => ({
    observe: [anywhere('ec2:DescribeRouteTables')],
    ensure: [anywhere('ec2:DescribeNatGateways'), onOwned(stack, 'ec2:CreateRoute', 'ec2:ReplaceRoute')],
    remove: [onOwned(stack, 'ec2:DeleteRoute')],
  }),
};
