// Takes back a restore that ended before its point of no return. Every apply, roll and repair does that first.
import { ResumeProcessesCommand } from '@aws-sdk/client-auto-scaling';
import { autoScaling } from '../../aws/auto-scaling';
import type { Run, Task, TaskContext } from '../../engine/task';
import { isServing } from '../../inspect/machines/instances';
import { readBoot, readStatuses } from '../../inspect/machines/reports';
import { isRestorePending, startedGeneration } from '../../inspect/record/restore';
import { keys } from '../../protocol/layout';
import type { ControlPlaneSettings } from '../../protocol/machine-config';
import { clusterGroups } from '../../resources/compute/cluster-groups';
import type { Group } from '../../resources/compute/instances';
import { canonicalJson } from '../../resources/identity/documents';
import { readContextOf } from '../../resources/shared/blueprint';
import { done, failed, type Outcome, pending, type ReadContext } from '../../resources/shared/resource';
import type { ClusterRecord } from '../../store/table/records';
import { groupsOfMembers } from '../stop-members';

async function resumeMembers(context: TaskContext): Promise<Outcome> {
  for (const { id } of await groupsOfMembers(context)) {
    await autoScaling().send(new ResumeProcessesCommand({ AutoScalingGroupName: id, ScalingProcesses: ['Launch'] }));
  }
  await context.update({ stoppedForRestore: undefined });
  context.note('The restore that did not finish is undone: the members come back with their data.');
  return done;
}

/** The instances in these groups that have published a status in the generation before the pending one. */
async function oldMembers(context: ReadContext, groups: Group[]): Promise<string[]> {
  const generation = startedGeneration({ ...context.cluster, state: context.state });
  const statuses = await readStatuses({ ...context, cluster: { ...context.cluster, generation } });
  const serving = groups.flatMap(({ instances }) => instances.filter(isServing).map(({ id }) => id));
  return serving.filter((id) => statuses.some(({ instanceId }) => instanceId === id));
}

/** The record as an apply finds it once it has looked at an unfinished restore. It changes nothing. */
export async function afterUndo(record: ClusterRecord): Promise<ClusterRecord> {
  if (!isRestorePending(record)) return record;
  const context = readContextOf(record);
  const old = await oldMembers(context, await clusterGroups(context));
  return old.length < record.spec.controlPlane.count ? record : { ...record, ...lowered(record) };
}

function lowered(record: ClusterRecord): Partial<ClusterRecord> {
  return { generation: startedGeneration(record), restoreFrom: undefined };
}

/** A member that has booted, and has no status in the pending generation. It may be an old one whose status is missing. */
async function silentMember(context: ReadContext, groups: Group[]): Promise<string | undefined> {
  const known = (await readStatuses(context)).map(({ instanceId }) => instanceId);
  for (const { id } of groups.flatMap(({ instances }) => instances.filter(isServing))) {
    if (!known.includes(id) && (await readBoot(context, id))?.status === 'done') return id;
  }
  return undefined;
}

/** Members go by their settings, which an operation that preflight then refuses would never reach. */
async function lowerSettings({ cluster, bucket, record }: TaskContext): Promise<void> {
  const stored = await bucket.readJson<ControlPlaneSettings>(keys.settings(cluster.id));
  if (stored) await bucket.write(keys.settings(cluster.id), canonicalJson({ ...stored, ...lowered(record) }));
}

/** A record may name a new generation while the old members serve, if its restore did not stop them first. */
async function lowerGeneration(context: TaskContext): Promise<Outcome> {
  const { cluster, record } = context;
  const groups = await groupsOfMembers(context);
  const old = await oldMembers(context, groups);
  if (old.length === 0) {
    const silent = await silentMember(context, groups);
    return silent ? pending(`${silent} to say whether it is from before the unfinished restore`) : done;
  }
  if (old.length < cluster.spec.controlPlane.count) {
    return failed(
      'RestorePending',
      `A restore of ${cluster.restoreFrom?.backupId} was stopped part of the way, and ${old.join(' and ')} may have taken writes since.`,
      `Nothing was changed. Run \`slipway backup ${cluster.name}\`, then \`slipway restore\` with the backup that you want.`,
    );
  }
  await context.save('kubernetes', { restoredAt: undefined });
  await lowerSettings(context);
  await context.update(lowered(record));
  context.note('The restore that did not finish is undone: the members keep their data.');
  return done;
}

export function undoTasks({ record }: Run): Task[] {
  const look = record.stoppedForRestore ? resumeMembers : isRestorePending(record) && lowerGeneration;
  return look ? [{ key: 'undo-restore', label: 'Look at the unfinished restore', look }] : [];
}
