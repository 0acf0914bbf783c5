// Commands that are worth a try on a cluster that may be broken, and that must not hold up its restore, stop or delete.

import type { TaskContext } from '../../engine/task';
import { groupsOf } from '../../inspect/machines/instances';
import type { Verb, Verbs } from '../../protocol/commands';
import { secondsSince } from '../../resources/shared/create-once';
import { done, type Outcome, pending } from '../../resources/shared/resource';
import { memberGroups } from '../../spec/groups';
import { servingMachines } from './boots';
import type { CommandsMemo } from './command';
import { type Answer, runCommand } from './command';

const MAX_SECONDS = 600;
const UNREACHED_SECONDS = 45;
/** A listing that is empty for a moment must not cost the last backup. */
const EMPTY_SECONDS = 6;

/** Fails after each member has had its turn, where `runCommand` would keep trying. */
export async function attempt<V extends Verb>(
  context: TaskContext<CommandsMemo>,
  verb: V,
  purpose: string,
  args = {} as Verbs[V]['args'],
): Promise<Answer<Verbs[V]['result']>> {
  const giveUp = (message: string): Answer<never> => ({
    status: 'failed',
    cause: { code: 'GaveUp', message, hint: '' },
  });
  const members = servingMachines(memberGroups(context.cluster.spec), await groupsOf(context));
  if (members.length === 0) {
    if (secondsSince(context, 'noMemberSince') >= EMPTY_SECONDS) return giveUp('no control-plane member is running');
    return pending('Auto Scaling to list a control-plane member') as Answer<never>;
  }
  delete context.memo.noMemberSince;
  const triedFor = secondsSince(context, `triedSince/${verb}`);
  const answer = await runCommand(context, verb, () => args, purpose);
  if (answer.status !== 'pending') return answer;
  const { attempt: tries = 0, delivery, lastProblem } = context.memo[`command/${verb as Verb}`] ?? {};
  if (tries > members.length) return giveUp(lastProblem ?? 'it kept failing');
  if (triedFor > (delivery ? MAX_SECONDS : UNREACHED_SECONDS)) return giveUp('no member answered in time');
  return answer;
}

export async function snapshotIfPossible(context: TaskContext, name: string): Promise<Outcome> {
  if (!context.cluster.spec.backup.enabled) {
    context.note(`No ${name} was taken: backups are off.`);
    return done;
  }
  const answer = await attempt(context, 'snapshot', `a ${name}`);
  if (answer.status === 'pending') return answer;
  context.note(
    answer.status === 'done' ? `The ${name} is ${answer.result.id}.` : `No ${name} was taken: ${answer.cause.message}`,
  );
  return done;
}
