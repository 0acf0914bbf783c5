// From members that trust the new keys to a cluster that uses them. The workers follow in the next stages.

import type { Run, Stage, Task, TaskContext } from '../../engine/task';
import { groupsOf } from '../../inspect/machines/instances';
import { few } from '../../phrases';
import { ISSUER_CACHE_SECONDS } from '../../pki/issuer';
import { restartsPods } from '../../protocol/rotation';
import { instanceGroup } from '../../resources/compute/instance-group';
import { launchTemplate } from '../../resources/compute/launch-template';
import { machineConfig } from '../../resources/compute/machine-config';
import { ofResources } from '../../resources/shared/permissions';
import { done, type Outcome, pending, type Resource } from '../../resources/shared/resource';
import { type MachineGroup, memberGroups, workerGroups } from '../../spec/groups';
import { seconds } from '../../spec/values/durations';
import { servingMachines } from '../shared/boots';
import { runCommand, untilStatus } from '../shared/command';
import { ROLL_LIMITS } from '../shared/limits';
import { oneAfterAnother } from '../shared/phases';
import { ensureAfresh } from '../shared/resource-tasks';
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

const WORKER_RESOURCES: Resource[] = [machineConfig, launchTemplate, instanceGroup];

const isTrusting = (run: Run): boolean => rotationOf(run).step === 'trust';

/** A backup is the only other copy of the new keys, so there is one before anything depends on them. */
async function backUp(context: TaskContext): Promise<Outcome> {
  if (!isTrusting(context) || !context.cluster.spec.backup.enabled) return done;
  const answer = await runCommand(context, 'snapshot', () => ({}), 'a snapshot with the new keys');
  if (answer.status === 'done') context.note(`Backup ${answer.result.id} was taken before any new key was used.`);
  return answer;
}

/** Whoever verifies tokens, as AWS does for pods' roles, may have cached the public keys without the new one. */
async function keysPublished(context: TaskContext): Promise<Outcome> {
  const left = (context.operation.tasks.issuer?.endedAt ?? 0) + ISSUER_CACHE_SECONDS - context.clock;
  return isTrusting(context) && left > 0 ? pending("caches of the issuer's public keys to run out", left) : done;
}

async function restartPodsOf(context: TaskContext, member: MachineGroup): Promise<Outcome> {
  const { cluster, operation } = context;
  const [machine] = servingMachines([member], await groupsOf(context));
  if (!machine) return pending(`a machine of ${member.name}`);
  const { force = false } = operation.options;
  const args = { instanceId: machine.id, timeoutSeconds: seconds(cluster.spec.timeouts.drain), force };
  const answer = await runCommand(context, 'restart-pods', () => args, `the pods on ${member.name} to start again`);
  if (answer.status === 'done' && answer.result.unowned.length > 0) {
    const why =
      'Nothing would make these pods again, so they still have the old keys. Replace them before `--complete`';
    context.note(`${why}: ${few(answer.result.unowned)}.`);
  }
  return answer;
}

function workloadsBack(context: TaskContext): Promise<Outcome> {
  return untilStatus(context, ({ member, unreadyWorkloads }) => {
    if (!unreadyWorkloads) return pending(`${member} to list the system's workloads`);
    return unreadyWorkloads.length > 0 ? pending(`the pods of ${few(unreadyWorkloads.map(({ name }) => name))}`) : done;
  });
}

/** A new configuration makes the group's machines due. Any machine that is launched from now on gets new credentials. */
async function outdate(context: TaskContext, { name }: MachineGroup): Promise<Outcome> {
  await context.update({ workersRotation: rotationOf(context).id });
  return ensureAfresh(context, WORKER_RESOURCES, ({ key }) => key.endsWith(`/${name}`));
}

function podTasks({ cluster: { spec } }: Run): Task[] {
  return [
    ...memberGroups(spec).flatMap((member): Task[] => [
      {
        key: `keys/pods/${member.name}`,
        label: `Restart the pods on ${member.name}`,
        poll: (context) => restartPodsOf(context, member),
      },
      { key: `keys/workloads/${member.name}`, label: `See the pods back on ${member.name}`, poll: workloadsBack },
    ]),
    ...workerGroups(spec).map(
      (group): Task => ({
        key: `keys/workers/${group.name}`,
        label: `Outdate ${group.name}`,
        poll: (context) => outdate(context, group),
      }),
    ),
  ];
}

function signTasks(run: Run): Task[] {
  const { keys } = run.operation.options;
  if (!run.work.rotatesKeys || !keys) return [];
  const of = tasksOfKeys(keys);
  const once: Task[] = [
    { key: 'keys/backup', label: 'Snapshot with the new keys', poll: backUp },
    ...of('service-account', { key: 'keys/published', label: 'Let the public keys spread', poll: keysPublished }),
    { key: 'keys/sign', label: 'Store the step "sign"', poll: (context) => storeStep(context, 'sign') },
    ...memberTasks('sign'),
    ...of('secrets', { key: 'keys/secrets', label: 'Encrypt Secrets again', poll: reencryptSecrets }),
    ...(restartsPods(keys) ? podTasks(run) : []),
    {
      key: 'keys/signed',
      label: 'Record that the new keys sign',
      poll: (context) => saveRotation(context, { signed: true }).then(() => done),
    },
  ];
  const unlessSigned = (task: Task): Task => ({
    ...task,
    poll: async (context) => (rotationOf(context).signed ? done : task.poll(context)),
  });
  const copies: Task = { key: 'keys/copies', label: "Renew the cluster's copies of keys", poll: followKeys };
  return oneAfterAnother([askedTask, ...memberTasks('trust').map(unlessSigned), copies, ...once.map(unlessSigned)]);
}

export const signWithNewKeys: Stage = {
  ...ROLL_LIMITS,
  name: 'Sign with new keys',
  tasks: signTasks,
  permissions: (stack) => [...stepPermissions(stack), ...ofResources(stack, WORKER_RESOURCES, 'observe', 'ensure')],
};
