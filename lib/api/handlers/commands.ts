// Commands that take no lease. Nothing is stored about them here: the id that the caller gets says where each went.

import { randomUUID } from 'node:crypto';
import { type Cause, Refusal } from '../../failure';
import { requireCluster } from '../../inspect/record/refusal';
import { refuseIfAsleep } from '../../inspect/record/sleep';
import type { Requester } from '../../operations/requests';
import { readContextOf } from '../../resources/shared/blueprint';
import { sha256 } from '../../sha256';
import { deliveryEnd, readCommand, sendCommand } from '../../stages/shared/delivery';
import { cameTooLate, undeliveredCause, withdrawIfOverdue } from '../../stages/shared/undelivered';
import type { ClusterRecord } from '../../store/table/records';
import type { Handler } from '../request';
import type { Command } from '../schemas';
import { backupView } from '../views';

type Verb = 'status' | 'snapshot';

/** The agent's id for it, the instance, and SSM's id for it. */
const COMMAND_ID = /^((?:status|snapshot)-[0-9a-f]{16})-(i-[0-9a-f]+)-([0-9a-f-]{36})$/;

async function start(
  record: ClusterRecord,
  verb: Verb,
  { idempotencyKey = randomUUID() }: Requester,
): Promise<Command> {
  if (record.phase === 'stopped') refuseIfAsleep(record);
  const id = `${verb}-${sha256(idempotencyKey).slice(0, 16)}`;
  const delivery = await sendCommand(readContextOf(record), {
    id,
    verb,
    args: verb === 'status' ? { withUsage: true } : {},
  });
  if (delivery) return { id: `${id}-${delivery.instanceId}-${delivery.ssmCommandId}`, status: 'running' };
  const message = `No control-plane member of ${record.name} can be reached.`;
  throw new Refusal(409, 'NoMember', message, `See \`slipway validate ${record.name}\`.`);
}

export const refreshStatus: Handler<'refreshStatus'> = async ({ params, requester }) =>
  start(await requireCluster(params.name), 'status', requester);

export const takeBackup: Handler<'takeBackup'> = async ({ params: { name }, requester }) => {
  const record = await requireCluster(name);
  if (record.spec.backup.enabled) return start(record, 'snapshot', requester);
  throw new Refusal(409, 'BackupsOff', `${name} has backups off.`, 'Apply `backup.enabled: true` first.');
};

export const getCommand: Handler<'getCommand'> = async ({ params: { name, id } }) => {
  const context = readContextOf(await requireCluster(name));
  const [, agentId, instanceId, ssmCommandId] = COMMAND_ID.exec(id) ?? [];
  if (!agentId || !instanceId || !ssmCommandId) {
    throw new Refusal(404, 'NoSuchCommand', `${name} has no command ${id}.`, '');
  }
  // SSM first: the result is written before the command ends, so an end with no result after it is final.
  const delivery = { instanceId, ssmCommandId };
  const ended = await deliveryEnd(delivery);
  const outcome = await readCommand<Verb>(context, agentId);
  if (outcome ? cameTooLate(outcome) : !ended && (await withdrawIfOverdue(context, agentId, delivery))) {
    return { id, status: 'failed', error: undeliveredCause(name, [instanceId]) };
  }
  if (outcome?.status === 'failed') return { id, status: 'failed', error: outcome.error };
  if (outcome)
    return { id, status: 'succeeded', backup: 'sha256' in outcome.result ? backupView(outcome.result) : undefined };
  if (!ended) return { id, status: 'running' };
  const message = `The command on ${instanceId} ended with no result (${ended}).`;
  const error: Cause = { code: 'CommandLost', message, hint: `See \`slipway validate ${name}\`.` };
  return { id, status: 'failed', error };
};
