import type { Run, Stage, Task, TaskContext } from '../../engine/task';
import { isNewCluster } from '../../engine/task';
import { excusedFirst, excusesMember } from '../../inspect/machines/excused';
import { isUpgrading } from '../../inspect/record/versions';
import { targetHealthPermission } from '../../resources/load-balancer/target-health';
import { targets } from '../../resources/load-balancer/targets';
import { endpointsOf } from '../../resources/shared/endpoints';
import { onOurGroups } from '../../resources/shared/permissions';
import { done, type Outcome } from '../../resources/shared/resource';
import { memberGroups } from '../../spec/groups';
import { applySystemAddons } from '../shared/apply-addons';
import { runCommand } from '../shared/command';
import { noneLeft, stillThere } from '../shared/end-state';
import { ROLL_LIMITS } from '../shared/limits';
import { nodePermissions } from '../shared/nodes';
import { inPhases, isUnderWay, oneAfterAnother } from '../shared/phases';
import { replacePermissions } from '../shared/replace';
import { restartAll, restartsMembers } from '../shared/restart-all';
import { dueMembers, rollMember } from './member';

const anyDueMembers = (context: TaskContext): ReturnType<typeof dueMembers> =>
  dueMembers(context, memberGroups(context.cluster.spec));

async function snapshotFirst(context: TaskContext): Promise<Outcome> {
  if (!context.cluster.spec.backup.enabled) return done;
  const found = await anyDueMembers(context);
  if (found.status !== 'done' || found.due.length === 0) return found;
  const answer = await runCommand(context, 'snapshot', () => ({}), 'a snapshot before the roll');
  if (answer.status === 'done')
    context.note(`Backup ${answer.result.id} was taken before the control plane was rolled.`);
  return answer;
}

async function prepareUpgrade(context: TaskContext): Promise<Outcome> {
  const version = context.cluster.resolved.kubernetesVersion;
  if (!isUpgrading(context)) return done;
  const found = await anyDueMembers(context);
  if (found.status !== 'done' || found.due.length === 0) return found;
  return runCommand(context, 'prepare-upgrade', () => ({ version }), `the cluster to be readied for ${version}`);
}

async function finishUpgrade(context: TaskContext): Promise<Outcome> {
  const version = context.cluster.resolved.kubernetesVersion;
  if (!isUnderWay(context)) {
    if (!isUpgrading(context)) return done;
    // The workers follow this, and none may be newer than an API server.
    const found = await anyDueMembers(context);
    const outcome = found.status === 'done' ? noneLeft(context, found.due.map(stillThere)) : found;
    if (outcome.status !== 'done') return outcome;
  }
  const store = async (): Promise<Outcome> => {
    // Once the version is stored, a repeated poll could not tell otherwise that the add-ons are still to come.
    await context.remember();
    await context.saveLifecycle('kubernetes', { version });
    await context.clearLifecycle('upgrade');
    return done;
  };
  const command = (): Promise<Outcome> =>
    runCommand(context, 'finish-upgrade', () => ({ version }), `kube-proxy and CoreDNS to move to ${version}`);
  return inPhases(context, 'upgrade', `The upgrade to ${version}`, [
    { name: 'command', doing: 'moving kube-proxy and CoreDNS', poll: command },
    { name: 'store', doing: 'recording the version', poll: store },
    {
      name: 'addons',
      doing: 'applying the network plugin and the cloud controller',
      poll: () => applySystemAddons(context),
    },
  ]);
}

/** A repair made the load balancer again, and the members' certificates lack the name that people must now use. */
function endpointMoved({ record, lifecycle }: Run): boolean {
  const before = lifecycle.kubernetes?.endpoint;
  return before !== undefined && before !== endpointsOf(record).endpoint;
}

/** The restarts that were put off until a sick member had been replaced. */
function restartsLeft(run: Run): Task[] {
  if (!restartsMembers(run) || !excusesMember(run)) return [];
  return [{ key: 'restart-after-roll', label: 'Restart the other members', poll: restartAll }];
}

function rollTasks(run: Run): Task[] {
  if (isNewCluster(run) || !(run.work.replacesDueMachines || endpointMoved(run))) return [];
  return oneAfterAnother([
    { key: 'snapshot-before-roll', label: 'Snapshot before the roll', poll: snapshotFirst },
    { key: 'prepare-upgrade', label: 'Prepare the upgrade', poll: prepareUpgrade },
    ...excusedFirst(run, memberGroups(run.cluster.spec)).map((member) => ({
      key: `roll/${member.name}`,
      label: `Roll ${member.name}`,
      poll: (context: TaskContext) => rollMember(context, member),
    })),
    ...restartsLeft(run),
    { key: 'finish-upgrade', label: 'Finish the upgrade', poll: finishUpgrade },
  ]);
}

export const rollControlPlane: Stage = {
  ...ROLL_LIMITS,
  name: 'Roll control plane',
  tasks: rollTasks,
  permissions: (stack) => [
    ...nodePermissions(stack),
    ...replacePermissions(stack),
    ...targets.permissions(stack).ensure,
    targetHealthPermission,
    onOurGroups(stack, 'SuspendProcesses', 'ResumeProcesses'),
  ],
};
