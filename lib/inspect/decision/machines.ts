// What an operation will do to the machines of a cluster that exists, and whether their replacements can be launched.

import type { Run } from '../../engine/task';
import { APPLYING } from '../../engine/work';
import type { Component } from '../../protocol/component-settings';
import { componentsOf, inWords } from '../../protocol/component-settings';
import { clusterGroups } from '../../resources/compute/cluster-groups';
import type { ReadContext } from '../../resources/shared/resource';
import { machineGroups } from '../../spec/groups';
import { type DueMachine, dueMachines } from '../machines/due';
import { groupNamed } from '../machines/instances';
import { readStatuses } from '../machines/reports';
import { type MemberSettings, memberSettings } from '../machines/restarts';
import { isInRoll } from '../machines/selection';
import { stuckMachines } from '../machines/stuck';
import { tryCheck } from '../preflight/findings';
import { lostImages, lostKeys } from '../preflight/launchable';
import type { Findings } from '../preflight/types';
import { quotaProblems } from './etcd-quota';
import { predictState } from './predict';
import { checkRoom } from './room';
import { type GroupWork, launches, workOf } from './work';

export interface DecidedMachine extends Omit<DueMachine, 'cause'> {
  cause: DueMachine['cause'] | 'surplus' | 'stuck';
}

export interface Restart {
  id: string;
  group: string;
  components: Component[];
  reason: string;
}

export interface MachineDecision {
  /** Those that run now, and will not afterwards. */
  machines: DecidedMachine[];
  /** The members that stay, and take other settings in place. */
  restarts: Restart[];
  work: GroupWork[];
  /** See `Prediction`. */
  lost: string[];
}

export type Asker = Pick<Run, 'operation' | 'work'>;

export const NO_MACHINES: MachineDecision = { machines: [], restarts: [], work: [], lost: [] };

/** What has gone stands in the way only of a group that has to launch a machine, or be given a template. */
async function checkLaunches(
  context: ReadContext,
  predicted: ReadContext,
  work: GroupWork[],
  findings: Findings,
): Promise<void> {
  const { cluster } = context;
  const isRetemplated = ({ wanted: { name } }: GroupWork): boolean =>
    predicted.state[`launch-template/${name}`]?.version !== context.state[`launch-template/${name}`]?.version;
  const needing = work.filter((each) => launches(each) || isRetemplated(each)).map(({ wanted }) => wanted);
  const idle = machineGroups(cluster.spec).filter(({ pool }) => !needing.some((each) => each.pool === pool));
  for (const { path, message } of await lostImages(cluster, needing)) findings.problems.push({ path, message });
  if (findings.problems.length === 0) findings.problems.push(...(await lostKeys(context, needing)));
  await tryCheck(findings, "the groups' images", async () => {
    for (const { message } of await lostImages(cluster, idle)) findings.notes.push(`${message}.`);
  });
}

function machinesOf({ wanted, surplus, stuck, standby, rolled }: GroupWork, due: DueMachine[]): DecidedMachine[] {
  const group = wanted.name;
  const removed = (id: string): DecidedMachine => ({
    id,
    group,
    action: 'remove',
    cause: 'surplus',
    reason: `its group's max is ${wanted.max}`,
  });
  const replaced = (id: string): DecidedMachine =>
    due.find((each) => each.id === id) ?? {
      id,
      group,
      action: 'replace',
      cause: 'stuck',
      reason: 'its boot has failed',
    };
  return [...surplus.map(removed), ...[...stuck, ...standby, ...rolled].map(replaced)];
}

function restartsAmong(members: MemberSettings[], going: DecidedMachine[]): Restart[] {
  return members
    .filter(({ id }) => !going.some((each) => each.id === id))
    .flatMap(({ id, group, status, differing }) => {
      if (!status?.settings)
        return [{ id, group, components: [], reason: 'if it turns out to run other settings: it has not said yet' }];
      const components = componentsOf(differing);
      const reason = `a change of ${inWords(differing)}`;
      return differing.length > 0 ? [{ id, group, components, reason }] : [];
    });
}

/** `context` has the spec that is asked for, and the state as it is. What stands in the way is added to `findings`. */
export async function decideMachines(
  context: ReadContext,
  findings: Findings,
  asker?: Asker,
): Promise<MachineDecision> {
  const [{ state, lost }, groups] = await Promise.all([predictState(context), clusterGroups(context)]);
  const predicted = { ...context, state };
  const { mendsDrift: isRepair, replacesStuckMachines } = asker?.work ?? APPLYING;
  const [allDue, stuck] = await Promise.all([
    dueMachines(predicted, groups),
    replacesStuckMachines ? stuckMachines(predicted, groups, asker?.operation) : [],
  ]);
  const wantedGroups = machineGroups(context.cluster.spec);
  const isMember = ({ group }: DueMachine): boolean =>
    wantedGroups.some(({ name, role }) => name === group && role === 'control-plane');
  // A repair replaces only members, and only when the load balancer in their certificates has gone.
  const movesEndpoint = !context.cluster.resolved.dns && lost.some((key) => key.startsWith('load-balancer/'));
  const due = allDue.filter((machine) =>
    isRepair ? movesEndpoint && isMember(machine) : !asker || isInRoll({ ...predicted, ...asker }, machine),
  );

  const verdicts = { stuck, due: due.map(({ id }) => id) };
  const work = wantedGroups.map((wanted) => workOf(wanted, groupNamed(groups, wanted.name), verdicts));
  // A repair that ends no machine mends what it can, even if a group cannot launch.
  if (!isRepair || due.length > 0) {
    await checkLaunches(context, predicted, work, findings);
    await checkRoom(work, findings);
  }
  const leavers = due.filter(({ action }) => action === 'remove');
  const machines = [...work.flatMap((each) => machinesOf(each, allDue)), ...leavers];
  const statuses = await readStatuses(context);
  const rolls = !asker?.operation.options.force && work.some(({ rolled }) => rolled.length > 0);
  // A repair leaves the quota as it is.
  if (!isRepair) findings.problems.push(...quotaProblems(context.cluster, statuses, rolls));
  return { lost, work, machines, restarts: restartsAmong(memberSettings(predicted, groups, statuses), machines) };
}
