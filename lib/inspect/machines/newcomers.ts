// The members that an unfinished upgrade may have launched, and whether one of them has started its API server.
// It goes by boot reports and statuses, which every release of the agent writes.

import { emptyAnswer } from '../../aws/errors';
import { keys, machinesPrefix } from '../../protocol/layout';
import type { BootReport, MemberStatus } from '../../protocol/reports';
import type { Group } from '../../resources/compute/instances';
import { chunks } from '../../resources/shared/pages';
import type { Blueprint, ReadContext } from '../../resources/shared/resource';
import { memberGroups } from '../../spec/groups';
import type { Upgrade } from '../../store/table/lifecycle';
import { versionOfNode } from '../record/versions';
import { readBoot } from './reports';

/** S3 gives an object's time in whole seconds, and by its own clock. */
const MARGIN_MILLISECONDS = 60_000;
const READS_AT_ONCE = 16;

type Reader = Pick<ReadContext, 'bucket'> & { cluster: Pick<Blueprint, 'id' | 'spec' | 'stack'> };

export interface Newcomer {
  id: string;
  started: boolean;
}

/** The API server follows etcd at once, and a report may lag behind its machine. */
export function hasStartedApi(report: BootReport | undefined): boolean {
  const phases = report?.phases ?? [];
  return (
    report?.status === 'done' ||
    phases.some(({ name, endedAt }) => name === 'api-server' || (name === 'etcd' && endedAt))
  );
}

/** The machines that have reported on their boot since then, also those that have gone. */
async function reportersSince({ cluster, bucket }: Reader, since: string): Promise<string[]> {
  const listed = await bucket.list(machinesPrefix(cluster.id));
  // The machines that ran before the upgrade have left their reports.
  if (listed.length === 0) throw emptyAnswer("a listing of the machines' reports");
  return listed
    .filter(({ modifiedAt }) => modifiedAt.getTime() >= Date.parse(since) - MARGIN_MILLISECONDS)
    .flatMap(({ key }) => /\/(i-\w+)\/boot\.json$/.exec(key)?.[1] ?? []);
}

/** Of any age or generation: that an API server once ran stays true. */
async function lastStatuses({ cluster, bucket }: Reader): Promise<MemberStatus[]> {
  const reads = memberGroups(cluster.spec).map(({ name }) =>
    bucket.readJson<MemberStatus>(keys.status(cluster.id, name)),
  );
  return (await Promise.all(reads)).flatMap((status) => status ?? []);
}

/** Every machine of the control plane that is not shown to be of the old version. */
export async function newcomersOf(context: Reader, groups: Group[], { from, since }: Upgrade): Promise<Newcomer[]> {
  const names = memberGroups(context.cluster.spec).map(({ name }) => name);
  const present = groups
    .filter(({ name }) => names.includes(name))
    .flatMap(({ instances }) => instances.map(({ id }) => id));
  const [statuses, reporters] = await Promise.all([lastStatuses(context), since ? reportersSince(context, since) : []]);
  const nodes = statuses.flatMap((status) => status.nodes ?? []);
  const old = nodes.filter((node) => versionOfNode(node) === from).map(({ instanceId }) => instanceId);
  // A member has a node, and publishes a status, only once its own API server answers.
  const served = [
    ...statuses.map(({ instanceId }) => instanceId),
    ...nodes.flatMap(({ role, instanceId }) => (role === 'control-plane' && instanceId) || []),
  ];

  const judge = async (id: string): Promise<Newcomer[]> => {
    const report = await readBoot(context, id);
    const bootedAt = report?.phases[0]?.startedAt;
    const isMember = present.includes(id) || served.includes(id) || report?.role === 'control-plane';
    if (!isMember || (since && bootedAt && bootedAt < since)) return [];
    return [{ id, started: served.includes(id) || hasStartedApi(report) }];
  };
  const found: Newcomer[] = [];
  const candidates = [...new Set([...present, ...served, ...reporters])].filter((id) => !old.includes(id));
  for (const ids of chunks(candidates, READS_AT_ONCE)) found.push(...(await Promise.all(ids.map(judge))).flat());
  return found;
}
