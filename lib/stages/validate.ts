// The last stages of every operation that leaves a cluster running.

import { few } from '../engine/causes';
import type { StageName } from '../engine/stage-names';
import type { Stage, TaskContext } from '../engine/task';
import { goneInstances, groupsOf } from '../inspect/machines/instances';
import { readStatuses } from '../inspect/machines/reports';
import { ROLL, storedList } from '../inspect/record/marks';
import { isDifference, summaryOf, validateCluster } from '../inspect/validation';
import { strandedNodes } from '../inspect/validation/machines';
import { backupFailures } from '../inspect/validation/upkeep';
import type { MemberStatus } from '../protocol/reports';
import { SETTLE_SECONDS, secondsSince } from '../resources/shared/create-once';
import { done, type Outcome, pending } from '../resources/shared/resource';
import type { ValidationFailure } from '../store/table/records';
import { bootstrapSeconds, DIAGNOSE_HINT } from './machines-launched';
import { runCommand, untilStatus } from './shared/command';
import { endStateSeen } from './shared/end-state';

async function firstSnapshot(context: TaskContext): Promise<Outcome> {
  const { operation, memo, record } = context;
  if (memo.needed === undefined) {
    const [status] = ['create', 'restore'].includes(operation.kind) ? [] : await readStatuses(context);
    // Among a member's problems is a scheduled backup that failed, which only one that works clears.
    memo.needed = !status || status.problems.length > 0 || backupFailures(record, status).length > 0;
  }
  return memo.needed ? runCommand(context, 'snapshot', () => ({}), 'a snapshot of etcd to be stored') : done;
}

async function findStranded(context: TaskContext, { nodes = [] }: MemberStatus): Promise<string[]> {
  return strandedNodes(await groupsOf(context), nodes).map(({ instanceId }) => instanceId);
}

/** Only an instance that was drained, or has gone, loses its node. */
async function removable(context: TaskContext, stranded: string[]): Promise<string[]> {
  const drained = storedList(context, ROLL, 'drained');
  const others = stranded.filter((id) => !drained.includes(id));
  return [...stranded.filter((id) => drained.includes(id)), ...(await goneInstances(others))];
}

/** Failures that waiting does not mend. Whether this operation should have mended one is for `endStateSeen` to say. */
const LASTING = ['Drill', 'Image', 'Key', 'NodeVersion', 'Pending'];

/**
 * Some failures leave the cluster degraded without failing the operation: the lasting ones; in a restore, which prunes
 * nothing, what has left the spec; and a setting that AWS goes on reporting otherwise than it was given. A repair is
 * judged by just such settings.
 */
function blockingOf(context: TaskContext, failures: ValidationFailure[]): ValidationFailure[] {
  const prunes = context.operation.kind !== 'restore';
  const others = failures.filter(({ kind, action }) => !LASTING.includes(kind) && (prunes || action !== 'delete'));
  if (others.length === 0 || !others.every(isDifference) || context.operation.kind === 'repair') return others;
  return secondsSince(context, 'differsSince') > 2 * SETTLE_SECONDS ? [] : others;
}

/** EC2 answers for a deregistered image with an empty list, so it takes several in a row to call a cluster degraded. */
const LOOKS_AT_LOST_IMAGE = 3;

function doubtsImage({ memo }: TaskContext, failures: ValidationFailure[]): boolean {
  if (!failures.some(({ kind }) => kind === 'Image')) return false;
  memo.imageLooks = Number(memo.imageLooks ?? 0) + 1;
  return Number(memo.imageLooks) < LOOKS_AT_LOST_IMAGE;
}

async function judgeStatus(context: TaskContext, status: MemberStatus): Promise<Outcome> {
  const { record, memo } = context;
  const dead = await removable(context, await findStranded(context, status));
  if (dead.length > 0) {
    memo.dead = dead;
    return done;
  }
  const endState = await endStateSeen(context, status);
  if (endState.status !== 'done') return endState;
  // Drift takes many calls to find, so it is looked for only once all else is well.
  const groups = groupsOf(context);
  let validation = await validateCluster(record, { groups, drift: false });
  if (blockingOf(context, validation.failures).length === 0) validation = await validateCluster(record, { groups });
  const blocking = blockingOf(context, validation.failures);
  if (blocking.length > 0) return pending(`a valid cluster: ${few(blocking.map(({ message }) => message))}`);
  if (doubtsImage(context, validation.failures)) return pending('another look at an image that EC2 does not list');
  for (const { message } of validation.failures) context.note(`The cluster is degraded: ${message}.`);
  await context.update({ validation: summaryOf(validation, validation.checkedAt) });
  return done;
}

async function validate(context: TaskContext): Promise<Outcome> {
  const { memo } = context;
  if (Array.isArray(memo.dead)) {
    const instanceIds = memo.dead as string[];
    const removal = await runCommand(context, 'remove-nodes', () => ({ instanceIds }), 'old nodes to be removed');
    if (removal.status !== 'done') return removal;
    memo.dead = undefined;
  }
  const outcome = await untilStatus(context, (status) => judgeStatus(context, status));
  if (outcome.status !== 'done') return outcome;
  if (memo.dead) return validate(context);
  // Neither of these goes on with a roll that was stopped, so its choice stays.
  if (!['repair', 'restore'].includes(context.operation.kind)) await context.forget(ROLL);
  await context.save('kubernetes', { restoredAt: undefined, endpoint: undefined });
  return done;
}

/** `after` are all the stages that come before. */
export function finishingStages(after: StageName[]): Stage[] {
  const limits = { deadlineSeconds: bootstrapSeconds, timeoutHint: DIAGNOSE_HINT };
  return [
    {
      ...limits,
      name: 'First etcd snapshot',
      after: ['Backup store', 'Nodes ready', 'Add-ons'],
      tasks: ({ cluster }) =>
        cluster.spec.backup.enabled
          ? [{ key: 'first-snapshot', label: 'First etcd snapshot', look: firstSnapshot }]
          : [],
    },
    { ...limits, name: 'Validate', after, tasks: () => [{ key: 'validate', label: 'Validate', look: validate }] },
  ];
}
