// A delete succeeds only once two fresh listings of everything are empty.

import type { Run, Stage, Task, TaskContext } from '../engine/task';
import { allResources } from '../resources';
import { together } from '../resources/shared/pages';
import type { Memo } from '../resources/shared/resource';
import { done, type Outcome, pending, type Resource } from '../resources/shared/resource';
import { expireHistory, searchesTable } from '../store/table/expiry';
import { DELETE_HINT, deletePermissions, ofEarlierClusters, resourcesOf } from './shared/delete-stage';
import { noteEarlierBackups, noteKeptBackups } from './shared/kept-backups';
import { noteKeptVolumes } from './shared/kept-volumes';
import { removeStragglers } from './shared/stragglers';

/** Between the two listings that must both be empty. After a cut-off create, reads get longer to catch up. */
const SETTLE_SECONDS = { settled: 2, cutOff: 10 };

async function noteWhatIsKept(context: TaskContext, resources: Resource[]): Promise<void> {
  const sentences = await together(resources.flatMap((resource) => resource.leftAlone?.(context) ?? []));
  for (const sentence of sentences.flat()) context.note(sentence);
  await noteKeptVolumes(context);
  await (context.purge ? noteEarlierBackups(context) : noteKeptBackups(context));
}

async function listAgain(context: TaskContext<Memo & { empty?: boolean }>): Promise<Outcome> {
  const { memo, operation, record } = context;
  const resources = resourcesOf(context, [...allResources, ...ofEarlierClusters]);
  const outcome = await removeStragglers(context, resources);
  if (outcome) {
    memo.empty = false;
    return outcome;
  }
  await noteWhatIsKept(context, resources);
  if (memo.empty) return done;
  memo.empty = true;
  const settled = !record.resolved || operation.phaseBefore === 'ready' || operation.phaseBefore === 'degraded';
  return pending('a second listing to be empty too', SETTLE_SECONDS[settled ? 'settled' : 'cutOff']);
}

async function letHistoryExpire({ record, memo }: TaskContext<Memo & { after?: string }>): Promise<Outcome> {
  memo.after = await expireHistory(record, memo.after);
  return memo.after ? pending('more operations to be given an expiry', 1) : done;
}

function lastTasks({ purge }: Run): Task[] {
  const listing = { key: 'nothing-left', label: 'List again', poll: listAgain };
  const history = { key: 'history', label: 'Let the history expire', needs: [listing.key], poll: letHistoryExpire };
  return purge ? [listing, history] : [listing];
}

export const nothingLeft: Stage = {
  name: 'Nothing left',
  tasks: lastTasks,
  permissions: (stack) => [...deletePermissions(stack), searchesTable(stack, 'Query')],
  timeoutHint: DELETE_HINT,
};
