// Before an upgrade is decided, each member reads afresh which deprecated APIs are in use.
import type { Run, Task, TaskContext } from '../../engine/task';
import { readServingStatuses } from '../../inspect/machines/reports';
import { secondsSince } from '../../resources/shared/create-once';
import { done, type Outcome } from '../../resources/shared/resource';
import { memberGroups } from '../../spec/groups';
import { minorNumber } from '../../spec/versions';
import { runCommand } from '../shared/command';

const PATIENCE_SECONDS = 60;

/** A member that does not answer holds up nothing: the decision goes by its last reading, and says if that is old. */
async function askMember(context: TaskContext, name: string): Promise<Outcome> {
  const on = (await readServingStatuses(context)).find(({ member }) => member === name)?.instanceId;
  if (!on || secondsSince(context, 'askedSince') > PATIENCE_SECONDS) return done;
  const purpose = `${name} to say which deprecated APIs are in use`;
  const answer = await runCommand(context, 'status', () => ({ withUsage: true }), purpose, { on });
  return answer.status === 'pending' ? answer : done;
}

export function usageTasks({ record, operation }: Run): Task[] {
  const [from, to] = [record.resolved?.kubernetesVersion, operation.spec?.kubernetesVersion];
  if (!record.readyAt || !from || !to || minorNumber(to) <= minorNumber(from)) return [];
  return memberGroups(record.spec).map(({ name }) => ({
    key: `usage/${name}`,
    label: `Deprecated APIs on ${name}`,
    poll: (context) => askMember(context, name),
  }));
}
