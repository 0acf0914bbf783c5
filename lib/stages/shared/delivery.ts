// A Lambda cannot reach a private API server, so whatever happens inside a cluster is a command to a member's agent.
import { GetCommandInvocationCommand, SendCommandCommand } from '@aws-sdk/client-ssm';
import { unless } from '../../aws/errors';
import { ssm } from '../../aws/ssm';
import { groupNamed, isServing } from '../../inspect/machines/instances';
import { isFresh, readStatuses } from '../../inspect/machines/reports';
import type { CommandRequest, CommandResult, Verb } from '../../protocol/commands';
import { keys } from '../../protocol/layout';
import type { LeaseMark } from '../../protocol/machine-config';
import { clusterGroups } from '../../resources/compute/cluster-groups';
import type { Group } from '../../resources/compute/instances';
import type { ReadContext } from '../../resources/shared/resource';
import { memberGroups } from '../../spec/groups';

/** How long SSM may take to start it. The least that it accepts is 30. */
const DELIVERY_SECONDS = 60;
const ENDED = ['Success', 'Failed', 'Cancelled', 'TimedOut'];

type Reader = Pick<ReadContext, 'cluster' | 'state' | 'bucket'>;

export interface Delivery {
  instanceId: string;
  ssmCommandId: string;
}

export interface SendOptions {
  groups?: Group[];
  /** Instances to try last. */
  avoid?: string[];
}

/** The running members, the likeliest to answer first. */
async function candidates(context: Reader, { groups, avoid = [] }: SendOptions): Promise<string[]> {
  const [listed, statuses] = await Promise.all([groups ?? clusterGroups(context), readStatuses(context)]);
  const well = statuses.filter((status) => status.apiReady && isFresh(status)).map(({ instanceId }) => instanceId);
  const rank = (id: string): number => (well.includes(id) ? well.indexOf(id) : 10) + (avoid.includes(id) ? 20 : 0);
  return memberGroups(context.cluster.spec)
    .flatMap(({ name }) => groupNamed(listed, name)?.instances.filter(isServing) ?? [])
    .map(({ id }) => id)
    .sort((a, b) => rank(a) - rank(b));
}

/** Gives nothing if no member can be reached now. SSM carries only the command's id. */
export async function sendCommand<V extends Verb>(
  context: Reader,
  command: Omit<CommandRequest<V>, 'formatVersion'>,
  options: SendOptions = {},
): Promise<Delivery | undefined> {
  const { cluster, bucket } = context;
  const members = await candidates(context, options);
  if (members.length === 0) return undefined;
  const request: CommandRequest<V> = { formatVersion: 1, ...command };
  const mark: LeaseMark | undefined = command.lease === undefined ? undefined : { number: command.lease };
  await Promise.all([
    bucket.writeJson(keys.commandRequest(cluster.id, command.id), request),
    mark && bucket.writeJson(keys.lease(cluster.id), mark),
  ]);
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
  { cluster, bucket }: Reader,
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
