// Every later stage needs a member that runs its commands. So a sick only member that has to go is replaced here, once
// its group launches what the spec asks for. It has no quorum to cost, and its etcd volume passes to its replacement.

import type { Run, Task, TaskContext } from '../../engine/task';
import { excusedIds, excusedMembers } from '../../inspect/machines/excused';
import { machinesToGo } from '../../inspect/machines/selection';
import { isWell } from '../../inspect/machines/well';
import { nodeOf } from '../../inspect/repair/sick';
import { secondsSince } from '../../resources/shared/create-once';
import { done, type Memo, type Outcome } from '../../resources/shared/resource';
import { runCommand } from '../shared/command';
import { terminateDrained } from '../shared/drain';
import { snapshotIfPossible } from '../shared/if-possible';

const ANSWER_SECONDS = 90;

interface OnlyMemberMemo extends Memo {
  id?: string;
  next?: 'snapshot' | 'terminate';
}

/** Sets `memo.next` if the member is sick. A well one is left to the roll. */
async function examine(context: TaskContext<OnlyMemberMemo>, id: string): Promise<Outcome> {
  const answer = await runCommand(context, 'status', () => ({}), `${id} to say how it is`);
  if (answer.status === 'pending' && secondsSince(context, 'askedSince') <= ANSWER_SECONDS) return answer;
  const status = answer.status === 'done' ? answer.result : undefined;
  const serves = status?.apiReady && (status.components ?? []).every(({ healthy }) => healthy);
  if (serves && isWell(context.cluster.spec, nodeOf(status, id))) return done;
  context.note(`${id}, the only member, ${status ? 'is not well' : 'does not answer'}, so it is replaced first.`);
  context.memo.next = status?.etcd?.quorum ? 'snapshot' : 'terminate';
  return done;
}

async function replaceIfSick(context: TaskContext<OnlyMemberMemo>): Promise<Outcome> {
  const { memo } = context;
  if (!memo.id) {
    const [member] = await excusedMembers(context);
    const due = member ? await machinesToGo(context, member) : [];
    memo.id = due.find(({ id }) => excusedIds(context).includes(id))?.id;
  }
  if (!memo.id) return done;
  if (!memo.next) {
    const outcome = await examine(context, memo.id);
    if (!memo.next) return outcome;
  }
  if (memo.next === 'snapshot') {
    const outcome = await snapshotIfPossible(context, 'snapshot before the roll');
    if (outcome.status !== 'done') return outcome;
    memo.next = 'terminate';
  }
  return terminateDrained(context, [memo.id]);
}

export function onlyMemberTasks(run: Run, needs: string[]): Task[] {
  if (run.cluster.spec.controlPlane.count > 1 || !run.work.replacesDueMachines || excusedIds(run).length === 0)
    return [];
  return [
    { key: 'replace-sick-only-member', label: 'Replace the only member if it is sick', needs, poll: replaceIfSick },
  ];
}
