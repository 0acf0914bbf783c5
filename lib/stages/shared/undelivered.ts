// Systems Manager calls a command "in progress" for as long as the SSM Agent is away, and gives up only after the
// document's time-out of a day. So only what the member writes shows that a command has arrived.

import type { Cause } from '../../failure';
import { ageInSeconds } from '../../inspect/machines/reports';
import type { CommandRequest, CommandResult, CommandStarted } from '../../protocol/commands';
import { keys } from '../../protocol/layout';
import type { ReadContext } from '../../resources/shared/resource';
import { type Delivery, REQUEST_LIFETIME_SECONDS, readCommand, sendCommand } from './delivery';
import { noteUnreached } from './unreached';

/** A member that has not marked a command as started by then is probed. */
export const MARK_SECONDS = 15;
/** If it does not answer the probe within this time, the command is withdrawn. */
export const PROBE_SECONDS = 45;

const probeId = ({ ssmCommandId }: Delivery): string => `probe-${ssmCommandId}`;

async function isMarked({ bucket, cluster }: ReadContext, id: string, { instanceId }: Delivery): Promise<boolean> {
  return (await bucket.readJson<CommandStarted>(keys.commandStarted(cluster.id, id)))?.instanceId === instanceId;
}

/** An older agent marks nothing. If a later command has reached it, so has this one. */
export async function hasArrived(context: ReadContext, id: string, delivery: Delivery): Promise<boolean> {
  return (await isMarked(context, id, delivery)) || (await readCommand(context, probeId(delivery))) !== undefined;
}

/** Sends the same member a command that every agent answers at once. */
export async function probe(context: ReadContext, delivery: Delivery): Promise<void> {
  await sendCommand(context, { id: probeId(delivery), verb: 'status', args: {} }, { on: delivery.instanceId });
}

/**
 * Removes the request, so that no agent can run it later, however old that agent is. False if the member had begun
 * meanwhile: it marks before it reads the request, so either the mark is seen here or it finds no request.
 */
export async function withdraw(context: ReadContext, id: string, delivery: Delivery): Promise<boolean> {
  await context.bucket.remove([keys.commandRequest(context.cluster.id, id)]);
  if (await isMarked(context, id, delivery)) return false;
  await noteUnreached(context, delivery.instanceId);
  return true;
}

/** For an attempt that is left for another reason. One that has arrived runs on. */
export async function abandon(context: ReadContext, id: string, delivery: Delivery): Promise<void> {
  if (await hasArrived(context, id, delivery)) return;
  await context.bucket.remove([keys.commandRequest(context.cluster.id, id)]);
}

/** The agent got the command only after it was withdrawn or had expired, and did not run it. */
export function cameTooLate(result: CommandResult): boolean {
  return result.status === 'failed' && ['CommandNotFound', 'CommandExpired'].includes(result.error.code);
}

async function requestAge({ bucket, cluster }: ReadContext, id: string): Promise<number | undefined> {
  const request = await bucket.readJson<CommandRequest>(keys.commandRequest(cluster.id, id));
  // A request of an earlier release has no expiry, and is older than any limit here.
  return request && (request.expiresAt ? ageInSeconds(request.expiresAt) + REQUEST_LIFETIME_SECONDS : Infinity);
}

/** For a caller that keeps nothing between its looks: the requests' own ages say when to probe, and when to give up. */
export async function withdrawIfOverdue(context: ReadContext, id: string, delivery: Delivery): Promise<boolean> {
  const age = await requestAge(context, id);
  if ((age !== undefined && age < MARK_SECONDS) || (await hasArrived(context, id, delivery))) return false;
  const probed = await requestAge(context, probeId(delivery));
  if (probed === undefined) await probe(context, delivery);
  if (probed === undefined || probed < PROBE_SECONDS) return false;
  return age === undefined || withdraw(context, id, delivery);
}

export const notDelivered = (instanceId: string): string => `the SSM Agent on ${instanceId} did not take the command`;

export function undeliveredCause(clusterName: string, instanceIds: string[]): Cause {
  const [first = 'INSTANCE'] = instanceIds;
  return {
    code: 'CommandUndelivered',
    message: `The SSM Agent on ${instanceIds.join(' and ')} did not take a command, which was withdrawn. It or its machine has stopped, or it cannot reach Systems Manager.`,
    hint: `Check the subnet's way out and the machine's role, or restart its SSM Agent with \`aws ec2 reboot-instances --instance-ids ${first}\`. Then run the command again; \`slipway validate ${clusterName}\` shows the members.`,
  };
}
