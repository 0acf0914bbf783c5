// Machines from an earlier operation that will never become well. Waiting for them would block the very apply that
// is meant to mend them, and as they serve nothing, they are replaced without a drain.

import type { MemberStatus } from '../../protocol/reports';
import type { Group } from '../../resources/compute/instances';
import { targetHealth } from '../../resources/load-balancer/target-health';
import type { ReadContext } from '../../resources/shared/resource';
import { type MachineGroup, machineGroups } from '../../spec/groups';
import type { OperationRecord } from '../../store/table/records';
import { isMarked } from '../record/marks';
import { isRestorePending } from '../record/restore';
import { dueMachines } from './due';
import { groupNamed, isLeaving } from './instances';
import { isFresh, readBoot, readStatuses } from './reports';

/** The operation that asks. A plan asks for one that would start now. */
type Asker = Pick<OperationRecord, 'startedAt' | 'options'>;

interface Evidence {
  context: ReadContext;
  asker: Asker;
  /** Only fresh ones. */
  statuses: MemberStatus[];
  /** The machines that do not fit the spec. */
  outdated: string[];
}

/** A missing report proves nothing of a machine in a cluster that has run: someone else must see that it does not serve. */
async function isSeenIdle({ context, statuses }: Evidence, { role, name }: MachineGroup): Promise<boolean> {
  if (context.lifecycle.kubernetes?.version === undefined) return true;
  if (role === 'worker') return statuses.some(({ nodes }) => nodes);
  return !(await targetHealth(context)).some(({ member, state }) => member === name && state === 'healthy');
}

async function isStuck(evidence: Evidence, group: MachineGroup, id: string): Promise<boolean> {
  const { context, asker, statuses } = evidence;
  const { role } = group;
  const outdated = evidence.outdated.includes(id);
  const restoring = isRestorePending({ ...context.cluster, lifecycle: context.lifecycle });
  const serves = statuses.some(({ instanceId, apiReady }) => instanceId === id && apiReady);
  if (role === 'control-plane' && restoring && outdated && !serves) return true;

  const view = statuses.find(({ nodes }) => nodes);
  const node = view?.nodes?.find(({ instanceId }) => instanceId === id);
  if (role === 'worker' ? node?.ready || node?.lacksOnlyNetwork : serves) return false;

  const boot = await readBoot(context, id);
  if (boot?.status === 'failed' && boot.updatedAt < asker.startedAt) return true;
  if (!outdated && !isMarked(context, id)) return false;
  if (!boot) return isSeenIdle(evidence, group);
  if (boot.status !== 'done') return true;
  // A worker that had joined before the nodes were listed has lost its Node, and a kubelet does not register again.
  if (role === 'worker') return node !== undefined || (view !== undefined && boot.updatedAt < view.takenAt);
  // A member that once served may still vote, so it is left to the roll, which checks the quorum. An only member has
  // none to keep, and goes if the user named it.
  return context.cluster.spec.controlPlane.count === 1 && asker.options.node !== undefined && isMarked(context, id);
}

/** The ids of the machines that an operation replaces before it waits for any. It changes nothing. */
export async function stuckMachines(
  context: ReadContext,
  groups: Group[],
  asker: Asker = { startedAt: new Date().toISOString(), options: {} },
): Promise<string[]> {
  const [published, due] = await Promise.all([readStatuses(context), dueMachines(context, groups)]);
  const outdated = due.filter(({ cause }) => cause !== 'begun' && cause !== 'marked').map(({ id }) => id);
  const evidence = { context, asker, outdated, statuses: published.filter((status) => isFresh(status)) };
  const stuck: string[] = [];
  for (const wanted of machineGroups(context.cluster.spec)) {
    const instances = groupNamed(groups, wanted.name)?.instances.filter((instance) => !isLeaving(instance)) ?? [];
    const verdicts = await Promise.all(instances.map(({ id }) => isStuck(evidence, wanted, id)));
    stuck.push(...instances.filter((_, index) => verdicts[index]).map(({ id }) => id));
  }
  return stuck;
}
