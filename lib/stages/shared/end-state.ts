// An operation succeeds because what it was asked for is seen, not because its stages ran.

import type { TaskContext } from '../../engine/task';
import type { DueMachine } from '../../inspect/machines/due';
import { groupsOf } from '../../inspect/machines/instances';
import { isInScope, machinesToGo } from '../../inspect/machines/selection';
import { isUpgrading } from '../../inspect/record/versions';
import { versionFailures } from '../../inspect/validation/pending';
import { few } from '../../phrases';
import { inWords } from '../../protocol/component-settings';
import type { MemberStatus } from '../../protocol/reports';
import { SETTLE_SECONDS, secondsSince } from '../../resources/shared/create-once';
import { done, failed, type Outcome, pending } from '../../resources/shared/resource';
import { settingsToGive } from './restart';

export const stillThere = ({ id, group, reason }: DueMachine): string =>
  `${id} of ${group} is still there, though ${reason}`;

/** What the earlier stages should have left no trace of. Listings may lag, but after that, waiting mends nothing. */
export function noneLeft(context: TaskContext, left: string[]): Outcome {
  if (left.length === 0) {
    context.memo.leftSince = undefined;
    return done;
  }
  if (secondsSince(context, 'leftSince') <= SETTLE_SECONDS) return pending(`the result to show: ${few(left)}`);
  return failed(
    'Unfinished',
    `The ${context.operation.kind} has not finished: ${few(left)}.`,
    '`slipway apply` goes on with it.',
  );
}

/** A restore and a repair do not promise to replace machines. What they leave makes the cluster degraded. */
export async function endStateSeen(context: TaskContext, { member, nodes, problems }: MemberStatus): Promise<Outcome> {
  const { cluster, work } = context;
  if (!work.replacesDueMachines) return done;
  const due = await machinesToGo(context);
  if (due.length > 0) return noneLeft(context, due.map(stillThere));
  const behind = (await settingsToGive(context)).filter(({ differing }) => differing.length > 0);
  if (behind.length > 0) {
    return noneLeft(
      context,
      behind.map(({ group, differing }) => `${group} has not taken the change of ${inWords(differing)}`),
    );
  }
  const version = cluster.resolved.kubernetesVersion;
  if (isUpgrading(context)) return noneLeft(context, [`the control plane has not been upgraded to ${version}`]);
  if (!nodes) return pending(`${member} to list the nodes: ${few(problems)}`);
  const inScope = (await groupsOf(context)).filter(({ name }) => isInScope(context, name));
  return noneLeft(
    context,
    versionFailures(cluster, inScope, nodes).map(({ message }) => message),
  );
}
