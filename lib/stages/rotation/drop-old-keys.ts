// From members that use only the new keys to a cluster that trusts only those.

import { clusterAddons } from '../../addons';
import { addonPermissions } from '../../addons/permissions';
import type { Run, Stage, Task, TaskContext } from '../../engine/task';
import { groupsOf } from '../../inspect/machines/instances';
import { few } from '../../phrases';
import { instanceArn, machinesPrefix, keys as objects } from '../../protocol/layout';
import { done, type Outcome, pending } from '../../resources/shared/resource';
import { workerGroups } from '../../spec/groups';
import { applySet } from '../shared/apply-addons';
import { launched, servingMachines } from '../shared/boots';
import { runCommand } from '../shared/command';
import { ROLL_LIMITS } from '../shared/limits';
import { oneAfterAnother } from '../shared/phases';
import { followKeys } from './copies';
import {
  askedTask,
  memberTasks,
  reencryptSecrets,
  rotationOf,
  saveRotation,
  stepPermissions,
  storeStep,
  tasksOfKeys,
} from './steps';

/** Each worker says in its own folder which CAs it trusts. The stored id of the keys is the hash of those that it should. */
async function workersDistrust(context: TaskContext): Promise<Outcome> {
  const { cluster, bucket, state } = context;
  const groups = workerGroups(cluster.spec);
  for (const group of groups) {
    const outcome = await launched(context, group);
    if (outcome.status !== 'done') return outcome;
  }
  const said = new Set((await bucket.list(machinesPrefix(cluster.id))).map(({ key }) => key));
  const behind = servingMachines(groups, await groupsOf(context))
    .map(({ id }) => id)
    .filter((id) => !said.has(objects.trusts(cluster.id, instanceArn(cluster.stack, id), String(state.pki?.id))));
  return behind.length > 0 ? pending(`${few(behind)} to stop trusting the old CA`) : done;
}

async function markCompleted(context: TaskContext): Promise<Outcome> {
  const { completedAt = new Date().toISOString(), keys } = rotationOf(context);
  await saveRotation(context, { completedAt });
  context.note(`The old keys (${keys.join(', ')}) no longer work.`);
  return done;
}

function dropTasks(run: Run): Task[] {
  if (!run.work.rotatesKeys || run.operation.options.keys) return [];
  const of = tasksOfKeys(rotationOf(run).keys);
  return oneAfterAnother([
    askedTask,
    ...memberTasks('serve'),
    // A restore since the first command may have brought back Secrets under the old key.
    ...of('secrets', { key: 'keys/secrets', label: 'See no Secret under the old key', poll: reencryptSecrets }),
    { key: 'keys/drop', label: 'Store the step "drop"', poll: (context) => storeStep(context, 'drop') },
    ...memberTasks('drop'),
    { key: 'keys/copies', label: "Renew the cluster's copies of keys", poll: (context) => followKeys(context, true) },
    ...of('ca', {
      key: 'keys/add-ons',
      label: 'Apply the add-ons',
      poll: (context) => applySet(context, 'cluster', () => clusterAddons(context), 'the add-ons to be applied'),
    }),
    ...of('ca', { key: 'keys/workers', label: 'See the workers drop the old CA', poll: workersDistrust }),
    ...of('secrets', {
      key: 'keys/history',
      label: "Drop etcd's history",
      poll: (context) => runCommand(context, 'defrag', () => ({}), 'etcd to forget the values under the old key'),
    }),
    { key: 'keys/completed', label: 'Record the end of the rotation', poll: markCompleted },
  ]);
}

export const dropOldKeys: Stage = {
  ...ROLL_LIMITS,
  name: 'Drop old keys',
  tasks: dropTasks,
  permissions: (stack) => [...stepPermissions(stack), ...addonPermissions(stack)],
};
