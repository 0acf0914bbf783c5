// A worker that has no node may have said why.

import { shortened } from '../../phrases';
import type { MemberStatus } from '../../protocol/reports';
import type { Group } from '../../resources/compute/instances';
import type { ReadContext } from '../../resources/shared/resource';
import { workerGroups } from '../../spec/groups';
import type { ValidationFailure } from '../../store/table/records';
import { groupNamed, isServing } from '../machines/instances';
import { readBoot } from '../machines/reports';

/** The workers of a group tend to fail alike, and calls must not grow with the cluster. */
const READ_IN_EACH_GROUP = 3;

/** Reads only the reports of workers that no member has seen as a node, so a healthy cluster costs no call. */
export async function workerBootFailures(
  context: ReadContext,
  groups: Group[],
  statuses: MemberStatus[],
): Promise<ValidationFailure[]> {
  const joined = new Set(statuses.flatMap(({ nodes = [] }) => nodes.map(({ instanceId }) => instanceId)));
  const missing = workerGroups(context.cluster.spec).flatMap(({ name: group }) =>
    (groupNamed(groups, group)?.instances ?? [])
      .filter((instance) => isServing(instance) && !joined.has(instance.id))
      .slice(0, READ_IN_EACH_GROUP)
      .map(({ id }) => ({ group, id })),
  );
  const reports = await Promise.all(missing.map(({ id }) => readBoot(context, id)));
  return missing.flatMap(({ group, id }, index) => {
    const report = reports[index];
    if (report?.status !== 'failed') return [];
    const message = `worker ${id} of ${group} failed in its boot phase ${report.phases.at(-1)?.name}: ${report.error?.message}`;
    return [{ kind: 'Boot', name: id, message: shortened(message) }];
  });
}
