// Looking again at the machine that an auto repair is for, before each step that cannot be taken back.

import type { Run, TaskContext } from '../../engine/task';
import { groupsOf } from '../../inspect/machines/instances';
import { readStatuses } from '../../inspect/machines/reports';
import { assessRepair, type Patient } from '../../inspect/repair';
import type { Hold } from '../../inspect/repair/holds';
import type { MemberStatus } from '../../protocol/reports';
import { secondsSince } from '../../resources/shared/create-once';
import { failed, type Outcome, pending } from '../../resources/shared/resource';
import type { ValidationFailure } from '../../store/table/records';
import { untilStatus } from './command';

/** Enough for a command that one member leaves unanswered to go to another. */
const ANSWER_SECONDS = 300;

export const sickMachineOf = ({ operation }: Run): string => operation.options.node ?? '';

export function heldBack({ id }: Pick<Patient, 'id'>, { why, remedy }: Hold): Outcome {
  return failed('RepairHeldBack', `${id} was not replaced: ${why}.`, `${remedy}.`);
}

/** Judges a new status, from another machine than the sick one if there is another. Without one, the repair fails. */
export async function askOthers(
  context: TaskContext,
  judge: (status: MemberStatus) => Promise<Outcome>,
): Promise<Outcome> {
  const id = sickMachineOf(context);
  const outcome = await untilStatus(context, judge, [id]);
  if (outcome.status !== 'pending' || secondsSince(context, 'askedSince') <= ANSWER_SECONDS) return outcome;
  const why = `it waited in vain for ${outcome.waitingFor}`;
  return heldBack({ id }, { why, remedy: 'A later sweep tries again' });
}

/** `judge` gets nothing if the machine is a Ready node, or is no longer in service. */
export async function withPatient(
  context: TaskContext,
  status: MemberStatus,
  findings: ValidationFailure[],
  judge: (patient: Patient | undefined) => Promise<Outcome> | Outcome,
): Promise<Outcome> {
  const unlisted = pending(`${status.member} to list the nodes`);
  if (!status.nodes || !status.apiReady) return unlisted;
  const [groups, published] = await Promise.all([groupsOf(context), readStatuses(context)]);
  const { patients } = await assessRepair(context.record, { groups, statuses: [status, ...published], findings });
  return patients ? judge(patients.find(({ id }) => id === sickMachineOf(context))) : unlisted;
}
