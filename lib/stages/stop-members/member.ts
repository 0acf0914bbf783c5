// One member's way out of the old generation. It stays if it shows that its API server has stopped, and is ended otherwise.

import type { TaskContext } from '../../engine/task';
import { dueInRun } from '../../inspect/machines/due';
import { goneInstances, groupNamed, groupsOf, isServing } from '../../inspect/machines/instances';
import { isFresh, readStatuses } from '../../inspect/machines/reports';
import { few } from '../../phrases';
import { agentCan } from '../../protocol/agent-features';
import type { GroupInstance } from '../../resources/compute/instances';
import { secondsSince } from '../../resources/shared/create-once';
import { done, type Memo, type Outcome, pending } from '../../resources/shared/resource';
import { runCommand } from '../shared/command';
import { replaceNow } from '../shared/replace';

/** The API is down meanwhile, and a replacement takes about as long. */
const ANSWER_SECONDS = 120;

interface MemberMemo extends Memo {
  /** The machine that is asked to stop, until it is known that it has to go. */
  asked?: string;
  ending?: string[];
}

/** A machine that is due would be replaced soon anyway, and may run another version. */
async function machineToAsk(context: TaskContext, instances: GroupInstance[]): Promise<string | undefined> {
  const [machine, ...others] = instances;
  if (!agentCan(context.cluster, 'stand-down') || !machine || others.length > 0 || !isServing(machine))
    return undefined;
  const [due, statuses] = await Promise.all([dueInRun(context), context.once('statuses', () => readStatuses(context))]);
  const isAlive = statuses.some((status) => status.instanceId === machine.id && isFresh(status));
  return isAlive && !due.some(({ id }) => id === machine.id) ? machine.id : undefined;
}

/** Nothing if the machine cannot stay. */
async function stopInPlace(context: TaskContext, member: string, id: string): Promise<Outcome | undefined> {
  const answer = await runCommand(context, 'stop-for-restore', () => ({}), `${member} to stop its API server`, {
    on: id,
  });
  if (answer.status === 'pending' && secondsSince(context, 'askedSince') <= ANSWER_SECONDS) return answer;
  if (answer.status === 'done' && answer.result.stopped) return done;
  const why = answer.status === 'failed' ? ` ${answer.cause.message}` : '';
  context.note(`${id} of ${member} did not show that it has stopped, so it is replaced.${why}`);
  return undefined;
}

export async function stopMember(context: TaskContext<MemberMemo>, member: string): Promise<Outcome> {
  const { memo } = context;
  const groups = await groupsOf(context);
  const instances = groupNamed(groups, member)?.instances ?? [];
  if (!memo.ending) {
    memo.asked ??= await machineToAsk(context, instances);
    const outcome = memo.asked && (await stopInPlace(context, member, memo.asked));
    if (outcome) return outcome;
  }
  const listed = instances.map(({ id }) => id);
  const ending = [...new Set([...(memo.ending ?? []), ...(memo.asked ? [memo.asked] : []), ...listed])];
  memo.ending = ending;
  await replaceNow(groups, listed);
  const gone = await goneInstances(ending);
  const left = ending.filter((id) => !gone.includes(id));
  return left.length > 0 ? pending(`${few(left)} to be terminated`) : done;
}
