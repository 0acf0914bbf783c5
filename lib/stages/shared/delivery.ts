// A Lambda cannot reach a private API server, so whatever happens inside a cluster is a command to a member's agent.

import { GetCommandInvocationCommand, SendCommandCommand } from '@aws-sdk/client-ssm';
import { unless } from '../../aws/errors';
import type { Permission } from '../../aws/permission';
import { ssm } from '../../aws/ssm';
import { groupNamed, isServing } from '../../inspect/machines/instances';
import { readServingStatuses, statusPermissions } from '../../inspect/machines/reports';
import type { CommandRequest, CommandResult, Verb } from '../../protocol/commands';
import { keys } from '../../protocol/layout';
import { clusterGroups } from '../../resources/compute/cluster-groups';
import type { Group } from '../../resources/compute/instances';
import { onObjects } from '../../resources/identity/permissions';
import { anywhere, regionalArn } from '../../resources/shared/permissions';
import type { ReadContext } from '../../resources/shared/resource';
import { STACK_TAG } from '../../resources/shared/tags';
import { memberGroups } from '../../spec/groups';
import type { StackSettings } from '../../stack-settings';
import { readUnreached } from './unreached';

/** SSM adds the document's time-out to this, so it ends nothing in time: see `undelivered.ts`. */
const DELIVERY_SECONDS = 60;
/** An agent refuses an older request. It is longer than any sender waits, to allow for a clock that is off. */
export const REQUEST_LIFETIME_SECONDS = 600;
const ENDED = ['Success', 'Failed', 'Cancelled', 'TimedOut'];

export interface Delivery {
  instanceId: string;
  ssmCommandId: string;
}

/** Which member gets a command. */
export interface Aim {
  /** This instance, and no other. */
  on?: string;
  /** Instances to try last. */
  avoid?: string[];
}

export interface SendOptions extends Aim {
  groups?: Group[];
}

/** The running members, the likeliest to answer first. */
async function candidates(context: ReadContext, { groups, on, avoid = [] }: SendOptions): Promise<string[]> {
  if (on) return [on];
  const [listed, statuses, unreached] = await Promise.all([
    groups ?? clusterGroups(context),
    readServingStatuses(context),
    context.cluster.spec.controlPlane.count > 1 ? readUnreached(context) : ([] as string[]),
  ]);
  const well = statuses.map(({ instanceId }) => instanceId);
  const rank = (id: string): number =>
    (well.includes(id) ? well.indexOf(id) : 10) + (avoid.includes(id) ? 20 : 0) + 40 * (unreached.indexOf(id) + 1);
  return memberGroups(context.cluster.spec)
    .flatMap(({ name }) => groupNamed(listed, name)?.instances.filter(isServing) ?? [])
    .map(({ id }) => id)
    .sort((a, b) => rank(a) - rank(b));
}

/** Gives nothing if no member can be reached now. SSM carries only the command's id. */
export async function sendCommand<V extends Verb>(
  context: ReadContext,
  command: Omit<CommandRequest<V>, 'formatVersion' | 'expiresAt'>,
  options: SendOptions = {},
): Promise<Delivery | undefined> {
  const { cluster, bucket } = context;
  const members = await candidates(context, options);
  if (members.length === 0) return undefined;
  const expiresAt = new Date(Date.now() + REQUEST_LIFETIME_SECONDS * 1000).toISOString();
  const request: CommandRequest<V> = { formatVersion: 1, ...command, expiresAt };
  await bucket.writeJson(keys.commandRequest(cluster.id, command.id), request);
  for (const instanceId of members) {
    const send = new SendCommandCommand({
      DocumentName: cluster.stack.commandDocument,
      InstanceIds: [instanceId],
      Parameters: { commandId: [command.id] },
      TimeoutSeconds: DELIVERY_SECONDS,
      Comment: `slipway ${command.verb}`,
    });
    const ssmCommandId = (await unless(ssm().send(send), 'InvalidInstanceId'))?.Command?.CommandId;
    if (ssmCommandId) return { instanceId, ssmCommandId };
  }
  return undefined;
}

/** Nothing until the member has written the result. */
export function readCommand<V extends Verb>(
  { cluster, bucket }: ReadContext,
  id: string,
): Promise<CommandResult<V> | undefined> {
  return bucket.readJson<CommandResult<V>>(keys.commandResult(cluster.id, id));
}

/** How SSM says that the command ended, or nothing while it may still run. */
export async function deliveryEnd({ instanceId, ssmCommandId }: Delivery): Promise<string | undefined> {
  const ask = new GetCommandInvocationCommand({ CommandId: ssmCommandId, InstanceId: instanceId });
  const reply = await unless(ssm().send(ask), 'InvocationDoesNotExist', 'InvalidInstanceId');
  if (!ENDED.includes(reply?.Status ?? '')) return undefined;
  return [reply?.StatusDetails ?? reply?.Status, reply?.StandardErrorContent?.trim().slice(-300)]
    .filter(Boolean)
    .join(': ');
}

export function commandPermissions(stack: StackSettings): Permission[] {
  return [
    ...statusPermissions(stack),
    onObjects(stack, 'GetObject PutObject DeleteObject', keys.commandRequest('*', '*')),
    onObjects(stack, 'GetObject PutObject', keys.unreached('*')),
    onObjects(stack, 'GetObject', keys.commandResult('*', '*')),
    { actions: ['ssm:SendCommand'], resources: [regionalArn(stack, 'ssm', `document/${stack.commandDocument}`)] },
    {
      actions: ['ssm:SendCommand'],
      resources: [regionalArn(stack, 'ec2', 'instance/*')],
      conditions: { StringEquals: { [`ssm:resourceTag/${STACK_TAG}`]: stack.name } },
    },
    anywhere('ssm:GetCommandInvocation'),
  ];
}
