// A NAT gateway can fail after its create has succeeded. Some causes pass by themselves.
import { type NatGateway, ReplaceRouteCommand } from '@aws-sdk/client-ec2';
import { ec2 } from '../../aws/ec2';
import { startNewAttempt } from '../shared/create-once';
import { type Ec2Seen, observeEc2 } from '../shared/ec2-kind';
import { type Context, failed, type Memo, type Outcome, pending } from '../shared/resource';
import { routeTableKind } from './kinds';

export interface NatMemo extends Memo {
  /** The gateways that have failed in this task. */
  failedIds?: string[];
}

const TRIES = 3;
/** SDK NatGateway: the first asks for another try. The others name something that exists, and was only new. */
const PASSING = ['InternalError', 'InvalidAllocationID.NotFound', 'InvalidSubnetID.NotFound'];

export async function afterFailure(
  context: Context<NatMemo>,
  { key, label }: { key: string; label: string },
  { id, item: { FailureCode = '', FailureMessage } }: Ec2Seen<NatGateway>,
): Promise<Outcome> {
  const failedIds = [...new Set([...(context.memo.failedIds ?? []), id])];
  context.memo.failedIds = failedIds;
  delete context.memo.pendingSince;
  await context.remember();
  await startNewAttempt(context, key);
  const cause = `${FailureCode}: ${FailureMessage}`;
  // The gateway before this one may not have let go of the address yet.
  const passes =
    PASSING.includes(FailureCode) || (failedIds.length > 1 && FailureCode === 'Resource.AlreadyAssociated');
  if (passes && failedIds.length < TRIES) {
    context.note(`The ${label} (${id}) failed, and was asked for again: ${cause}`);
    return pending(`another try at the ${label}`, 5);
  }
  const message = `The ${label} (${id}) failed${failedIds.length > 1 ? `, after ${failedIds.length} tries` : ''}: ${cause}`;
  return failed('NatGatewayFailed', message, 'Mend the cause, then apply again: that makes a new gateway.');
}

/** A new route does not wait for its gateway, so its task may have ended while it led to one that then failed. */
export async function takeOverRoutes(context: Context<NatMemo>, NatGatewayId: string): Promise<void> {
  const { failedIds } = context.memo;
  if (!failedIds) return;
  for (const { id: RouteTableId, item } of await observeEc2(context, 'route-table', routeTableKind)) {
    for (const { DestinationCidrBlock, NatGatewayId: target = '' } of item.Routes ?? []) {
      if (!failedIds.includes(target)) continue;
      await ec2().send(new ReplaceRouteCommand({ RouteTableId, DestinationCidrBlock, NatGatewayId }));
    }
  }
}
