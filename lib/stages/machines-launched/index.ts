// From instance groups that exist to a cluster that works.

import { systemAddons } from '../../addons';
import { few } from '../../engine/causes';
import type { StageName } from '../../engine/stage-names';
import type { Run, Stage, Task, TaskContext } from '../../engine/task';
import { groupsOf, replaceInstance } from '../../inspect/machines/instances';
import { readBoot } from '../../inspect/machines/reports';
import { replaceStuck } from '../../inspect/machines/stuck';
import { applySet } from '../../inspect/record/addons';
import { targetFailures } from '../../inspect/validation';
import type { MemberStatus } from '../../protocol/reports';
import { done, type Outcome, pending } from '../../resources/shared/resource';
import { machineGroups, memberGroups, workerGroups } from '../../spec/groups';
import { seconds } from '../../spec/values/durations';
import { applyClusterAddons } from '../add-ons';
import { markStarted } from '../etcd-and-api-up';
import { launched, readBoots, sampleBoots, servingMachines } from '../shared/boots';
import { untilStatus } from '../shared/command';
import { groupsBeforeRoll } from '../shared/held-workers';
import { nodesReady } from '../shared/nodes';
import { takeBackTasks } from './take-back';

const STUCK = 'replace-stuck-machines';

export const isNewCluster = ({ operation }: Run): boolean => operation.phaseBefore === undefined;
export const bootstrapSeconds = ({ cluster }: Run): number => seconds(cluster.spec.timeouts.bootstrap);

export const DIAGNOSE_HINT = '`slipway diagnose NAME` gathers the logs. `slipway apply` resumes where this stopped.';

function stage(name: StageName, after: StageName[], look: Task['look']): Stage {
  const tasks = (): Task[] => [{ key: name, label: name, look }];
  return { name, after, tasks, deadlineSeconds: bootstrapSeconds, timeoutHint: DIAGNOSE_HINT };
}

function launchTasks(run: Run): Task[] {
  const mends = !isNewCluster(run) && run.operation.kind !== 'repair';
  const launches = machineGroups(run.cluster.spec).map((group) => ({
    key: `machines/${group.name}`,
    label: `machines of ${group.name}`,
    needs: mends ? [STUCK] : [],
    async look(context: TaskContext): Promise<Outcome> {
      const wanted = (await groupsBeforeRoll(context)).find(({ name }) => name === group.name);
      return wanted ? launched(context, wanted) : done;
    },
  }));
  if (!mends) return launches;
  const first = takeBackTasks(run);
  const needs = first.map(({ key }) => key);
  return [...first, { key: STUCK, label: 'Replace machines that cannot join', needs, look: replaceStuck }, ...launches];
}

async function membersBooted(context: TaskContext, needed: number): Promise<Outcome> {
  const { spec } = context.cluster;
  const groups = await groupsOf(context);
  const members = await readBoots(context, servingMachines(memberGroups(spec), groups));
  if (members.failure) return members.failure;
  if (members.booted.length >= needed) return done;
  for (const group of memberGroups(spec)) {
    const outcome = await launched(context, group);
    if (outcome.status !== 'done') return outcome;
  }
  const workers = await sampleBoots(context, servingMachines(workerGroups(spec), groups));
  return workers.failure ?? pending(few(members.waits));
}

async function firstMemberUp(context: TaskContext): Promise<Outcome> {
  const outcome = await membersBooted(context, 1);
  const { cluster, state } = context;
  if (outcome.status === 'done') {
    const version = state.kubernetes?.version ?? cluster.resolved.kubernetesVersion;
    await context.save('kubernetes', { version, generation: cluster.generation });
    await markStarted(context);
  }
  return outcome;
}

/** For the version that the control plane runs, which during an upgrade is not yet the spec's. */
export function applySystemAddons(context: TaskContext): Promise<Outcome> {
  const { cluster, state } = context;
  const kubernetesVersion = String(state.kubernetes?.version ?? cluster.resolved.kubernetesVersion);
  const running = { ...context, cluster: { ...cluster, resolved: { ...cluster.resolved, kubernetesVersion } } };
  return applySet(
    context,
    'system',
    () => systemAddons(running),
    'the network plugin and the cloud controller to be applied',
  );
}

/** A kubelet registers only when it starts, so a worker that joined after the restored backup has to be replaced. */
async function replaceForgotten(context: TaskContext, { nodes }: MemberStatus): Promise<void> {
  const restoredAt = context.state.kubernetes?.restoredAt;
  if (!nodes || !restoredAt) return;
  const known = new Set(nodes.map(({ instanceId }) => instanceId));
  for (const { id } of servingMachines(workerGroups(context.cluster.spec), await groupsOf(context))) {
    const boot = known.has(id) ? undefined : await readBoot(context, id);
    const joinedAt = boot?.status === 'done' ? (boot.phases.at(-1)?.startedAt ?? boot.updatedAt) : undefined;
    if (joinedAt && joinedAt < restoredAt) await replaceInstance(id);
  }
}

function allNodesReady(context: TaskContext): Promise<Outcome> {
  return untilStatus(context, async (status) => {
    await replaceForgotten(context, status);
    return nodesReady(context, await groupsBeforeRoll(context), status);
  });
}

/** By the load balancer's own health checks: it also passes traffic on when no target is healthy. */
async function targetsHealthy(context: TaskContext): Promise<Outcome> {
  const failures = await targetFailures(context);
  return failures.length > 0 ? pending(`healthy targets: ${few(failures.map(({ message }) => message))}`) : done;
}

export const bootstrapStages: Stage[] = [
  { ...stage('Machines launched', ['Instance groups'], replaceStuck), tasks: launchTasks },
  stage('etcd and API up', ['Machines launched'], firstMemberUp),
  stage('Members joined', ['etcd and API up'], (context) =>
    membersBooted(context, context.cluster.spec.controlPlane.count),
  ),
  stage('Network plugin and cloud controller', ['etcd and API up'], applySystemAddons),
  stage('Nodes ready', ['Members joined', 'Network plugin and cloud controller'], allNodesReady),
  stage('API through the load balancer', ['Members joined', 'Load balancer'], targetsHealthy),
  stage('Add-ons', ['Members joined', 'Network plugin and cloud controller', 'Identity'], applyClusterAddons),
];
