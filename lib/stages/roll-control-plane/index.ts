import type { Run, Stage, Task, TaskContext } from '../../engine/task';
import { UPGRADE } from '../../inspect/record/versions';
import { endpointsOf } from '../../resources/shared/endpoints';
import { done, type Outcome } from '../../resources/shared/resource';
import { memberGroups, workerGroups } from '../../spec/groups';
import { seconds } from '../../spec/values/durations';
import { applySystemAddons, bootstrapSeconds, DIAGNOSE_HINT, isNewCluster } from '../machines-launched';
import { rollWorkers } from '../roll-workers/group';
import { runCommand } from '../shared/command';
import { drainRemovedGroups } from '../shared/drain';
import { noneLeft, stillThere } from '../shared/end-state';
import { heldBackTasks, isUpgrading } from '../shared/held-workers';
import { inSequence, isUnderWay } from '../shared/phases';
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
  return inSequence(context, 'upgrade', {
    command: () =>
      runCommand(context, 'finish-upgrade', () => ({ version }), `kube-proxy and CoreDNS to move to ${version}`),
    store: async () => {
      // Once the version is stored, a repeated step could not tell otherwise that the add-ons are still to come.
      await context.remember();
      await context.save('kubernetes', { version });
      await context.forget(UPGRADE);
      return done;
    },
    addons: () => applySystemAddons(context),
  });
}

/** A repair made the load balancer again, and the members' certificates lack the name that people must now use. */
function endpointMoved({ record, state }: Run): boolean {
  const before = state.kubernetes?.endpoint;
  return before !== undefined && before !== endpointsOf(record).endpoint;
}

/** One after another. A new cluster has nothing to roll, and a repair replaces only what it must to mend the API. */
function inTurn(run: Run, tasks: Task[], inRepair = false): Task[] {
  if (isNewCluster(run) || (run.operation.kind === 'repair' && !inRepair)) return [];
  return tasks.map((task, index) => ({
    ...task,
    needs: tasks.slice(Math.max(0, index - 1), index).map(({ key }) => key),
  }));
}

const limits = {
  deadlineSeconds: (run: Run): number => bootstrapSeconds(run) + seconds(run.cluster.spec.timeouts.drain),
  timeoutHint: DIAGNOSE_HINT,
};

export const rollStages: Stage[] = [
  {
    ...limits,
    name: 'Roll control plane',
    after: ['Nodes ready', 'API through the load balancer', 'Add-ons', 'Egress', 'DNS'],
    tasks: (run) =>
      inTurn(
        run,
        [
          { key: 'snapshot-before-roll', label: 'Snapshot before the roll', look: snapshotFirst },
          { key: 'prepare-upgrade', label: 'Prepare the upgrade', look: prepareUpgrade },
          ...memberGroups(run.cluster.spec).map((member) => ({
            key: `roll/${member.name}`,
            label: `Roll ${member.name}`,
            look: (context: TaskContext) => rollMember(context, member),
          })),
          { key: 'finish-upgrade', label: 'Finish the upgrade', look: finishUpgrade },
        ],
        endpointMoved(run),
      ),
  },
  {
    ...limits,
    name: 'Roll workers',
    after: ['Roll control plane'],
    tasks: (run) =>
      inTurn(run, [
        ...heldBackTasks(run),
        ...workerGroups(run.cluster.spec).map((group) => ({
          key: `roll/${group.name}`,
          label: `Roll ${group.name}`,
          look: (context: TaskContext) => rollWorkers(context, group),
        })),
        { key: 'drain-removed-groups', label: 'Drain removed groups', look: drainRemovedGroups },
      ]),
  },
];
