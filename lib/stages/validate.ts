// The last stage of every operation that leaves a cluster running.

import type { Stage, TaskContext } from '../engine/task';
import { withoutExcused } from '../inspect/machines/excused';
import { goneInstances, groupsOf } from '../inspect/machines/instances';
import { readStatuses } from '../inspect/machines/reports';
import { isDifference, summaryOf, validateCluster, validationPermissions } from '../inspect/validation';
import { strandedNodes } from '../inspect/validation/machines';
import { few } from '../phrases';
import type { MemberStatus } from '../protocol/reports';
import { SETTLE_SECONDS, secondsSince } from '../resources/shared/create-once';
import { done, type Outcome, pending } from '../resources/shared/resource';
import type { ValidationFailure } from '../store/table/records';
import { runCommand, runCommandPermissions, untilStatus } from './shared/command';
import { type DoubtsMemo, lookAgain } from './shared/doubts';
import { endStateSeen } from './shared/end-state';
import { exitingComponent } from './shared/exiting-components';
import { excuseLateSick } from './shared/late-sick';
import { BOOT_LIMITS } from './shared/limits';

interface ValidateMemo extends DoubtsMemo {
  /** Instances whose nodes are to be removed. */
  dead?: string[];
}

async function findStranded(context: TaskContext, { nodes = [] }: MemberStatus): Promise<string[]> {
  return strandedNodes(await groupsOf(context), nodes).map(({ instanceId }) => instanceId);
}

/** Only an instance that was drained, or has gone, loses its node. */
async function removable(context: TaskContext, stranded: string[]): Promise<string[]> {
  const drained = context.lifecycle.roll?.drained ?? [];
  const others = stranded.filter((id) => !drained.includes(id));
  return [...stranded.filter((id) => drained.includes(id)), ...(await goneInstances(others))];
}

/** Failures that waiting does not mend. Whether this operation should have mended one is for `endStateSeen` to say. */
const LASTING = ['Drill', 'Image', 'Key', 'NodeVersion', 'Pending'];

/**
 * Some failures leave the cluster degraded without failing the operation: the lasting ones; those of excused
 * machines; in a restore, which prunes nothing, what has left the spec; and a setting that AWS goes on reporting
 * otherwise than it was given. A repair is judged by just such settings.
 */
async function blockingOf(context: TaskContext, all: ValidationFailure[]): Promise<ValidationFailure[]> {
  const failures = await withoutExcused(context, all);
  const { prunes, mendsDrift } = context.work;
  const others = failures.filter(({ kind, action }) => !LASTING.includes(kind) && (prunes || action !== 'delete'));
  if (others.length === 0 || !others.every(isDifference) || mendsDrift) return others;
  return secondsSince(context, 'differsSince') > 2 * SETTLE_SECONDS ? [] : others;
}

async function findExiting(context: TaskContext, failures: ValidationFailure[]): Promise<Outcome | undefined> {
  const ailing = failures.filter(({ kind }) => kind === 'ControlPlane').map(({ name }) => name.split('/')[0]);
  const statuses = ailing.length > 0 ? await readStatuses(context) : [];
  return (
    statuses.map((each) => ailing.includes(each.member) && exitingComponent(context, each)).find(Boolean) || undefined
  );
}

async function judgeStatus(context: TaskContext<ValidateMemo>, status: MemberStatus): Promise<Outcome> {
  const { record, memo } = context;
  const dead = await removable(context, await findStranded(context, status));
  if (dead.length > 0) {
    memo.dead = dead;
    return done;
  }
  await excuseLateSick(context, status);
  const endState = await endStateSeen(context, status);
  if (endState.status !== 'done') return endState;
  // Drift takes many calls to find, so it is looked for only once all else is well.
  const groups = groupsOf(context);
  let validation = await validateCluster(record, { groups, drift: false });
  if ((await blockingOf(context, validation.failures)).length === 0)
    validation = await validateCluster(record, { groups });
  const blocking = await blockingOf(context, validation.failures);
  const exiting = await findExiting(context, blocking);
  if (exiting) return exiting;
  if (blocking.length > 0) return pending(`a valid cluster: ${few(blocking.map(({ message }) => message))}`);
  const lost = validation.failures.filter(({ kind }) => kind === 'Image' || kind === 'Key');
  const again = lookAgain(context, lost);
  if (again) return again;
  for (const { message } of validation.failures) context.note(`The cluster is degraded: ${message}.`);
  await context.update({ validation: summaryOf(validation, validation.checkedAt) });
  return done;
}

async function judge(context: TaskContext<ValidateMemo>): Promise<Outcome> {
  const { memo } = context;
  if (memo.dead) {
    const instanceIds = memo.dead;
    const removal = await runCommand(context, 'remove-nodes', () => ({ instanceIds }), 'old nodes to be removed');
    if (removal.status !== 'done') return removal;
    memo.dead = undefined;
  }
  const outcome = await untilStatus(context, (status) => judgeStatus(context, status));
  if (outcome.status !== 'done') return outcome;
  if (memo.dead) return judge(context);
  // Any other operation does not go on with a roll that was stopped, so that roll's choice stays.
  if (context.work.replacesDueMachines) await context.clearLifecycle('roll');
  // Someone has seen to the cluster, so an auto repair that had stopped starts again.
  if (context.work.replacesDueMachines && context.lifecycle.autoRepair)
    await context.saveLifecycle('autoRepair', { repairs: undefined });
  await context.clearLifecycle('excused');
  await context.clearLifecycle('sleep');
  await context.saveLifecycle('kubernetes', { restoredAt: undefined, endpoint: undefined });
  return done;
}

export const validate: Stage = {
  ...BOOT_LIMITS,
  name: 'Validate',
  tasks: () => [{ key: 'validate', label: 'Validate', poll: judge }],
  permissions: (stack) => [...validationPermissions(stack), ...runCommandPermissions(stack)],
};
