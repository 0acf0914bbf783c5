// Only the cluster knows which of its claims' volumes may go. A delete asks it, and says what it left.

import type { Run, TaskContext } from '../../engine/task';
import { instanceGroup } from '../../resources/compute/instance-group';
import { isShared, keptVolumes, verdictOf } from '../../resources/kubernetes/volumes';
import { chunks } from '../../resources/shared/pages';
import type { Memo } from '../../resources/shared/resource';
import { done, type Outcome, type Resource } from '../../resources/shared/resource';
import { memberGroups } from '../../spec/groups';
import type { VolumeVerdict } from '../../store/table/lifecycle';
import { attempt } from './if-possible';

const IDS_IN_A_NOTE = 50;

const memberKeys = ({ cluster }: Run): string[] =>
  memberGroups(cluster.spec).map(({ name }) => `${instanceGroup.kind}/${name}`);

/** A group's name is stored before the group is asked for, so without one no member can have been launched. */
export function mayHaveRun(run: Run): boolean {
  return run.record.readyAt !== undefined || memberKeys(run).some((key) => run.state[key]?.id);
}

/** The delete or the stop that got the answer also ended the control plane, so no reclaim policy can have changed since. */
export function isAnswerFinal(run: Run): boolean {
  const { endedGroups = [], outdated } = verdictOf(run);
  return !outdated && memberKeys(run).every((key) => endedGroups.includes(key));
}

/** The resource, made to record each member's group that is deleted by the operation that asked. */
export function recordingEnds(context: TaskContext, resource: Resource): Resource {
  if (resource !== instanceGroup || verdictOf(context).operationId !== context.operation.id) return resource;
  const ended = new Set(verdictOf(context).endedGroups);
  return {
    ...resource,
    async remove(_context, seen) {
      const outcome = await resource.remove(context, seen);
      if (outcome.status === 'done' && seen.key && memberKeys(context).includes(seen.key)) {
        await context.saveLifecycle('volumes', { endedGroups: [...ended.add(seen.key)] });
      }
      return outcome;
    },
  };
}

/** The same for a stop, which ends the members' machines and keeps their groups. */
export async function recordMembersEnded(context: TaskContext): Promise<void> {
  if (verdictOf(context).operationId !== context.operation.id) return;
  await context.saveLifecycle('volumes', { endedGroups: memberKeys(context) });
}

function noteKept(context: TaskContext, which: string, ids: string[]): void {
  for (const some of chunks(ids.toSorted(), IDS_IN_A_NOTE)) context.note(`Kept ${which}: ${some.join(', ')}.`);
}

export async function recordVolumeVerdict(context: TaskContext): Promise<Outcome> {
  const answer = await attempt(context, 'retained-volumes', 'the list of volumes marked Retain');
  if (answer.status === 'pending') return answer;
  const verdict: VolumeVerdict =
    answer.status === 'failed'
      ? { outdated: true }
      : {
          retainedIds: answer.result.volumeIds,
          deletableIds: answer.result.deletableIds,
          operationId: context.operation.id,
          endedGroups: undefined,
          outdated: undefined,
        };
  await context.saveLifecycle('volumes', verdict);
  return done;
}

export async function askAboutVolumes(context: TaskContext<Memo & { needed?: boolean }>): Promise<Outcome> {
  // A purge needs an answer only for what it would otherwise leave.
  if (context.purge && !context.memo.needed && (await keptVolumes(context)).length === 0) return done;
  context.memo.needed = true;
  const outcome = isAnswerFinal(context) ? done : await recordVolumeVerdict(context);
  if (outcome.status !== 'done') return outcome;
  if (!context.purge) noteKept(context, 'the persistent volumes marked Retain', verdictOf(context).retainedIds ?? []);
  return done;
}

function whyKept(context: TaskContext): string {
  const { retainedIds, deletableIds, outdated } = verdictOf(context);
  if (context.purge) return 'volumes that were made from a snapshot or cloned, and that the cluster did not name';
  if (!mayHaveRun(context) || (deletableIds && !outdated)) {
    return "volumes that have the cluster's tag, because it did not say that they may go";
  }
  return outdated || !retainedIds
    ? 'all persistent volumes, because the cluster could not say which are marked Retain'
    : "the other persistent volumes too, because the cluster's agent is too old to say which may go";
}

/** Names what a listing shows to be left. A volume may have appeared since the cluster was asked. */
export async function noteKeptVolumes(context: TaskContext): Promise<void> {
  const listed = await keptVolumes(context);
  const kept = listed.map(({ id }) => id);
  const shared = listed.filter((seen) => isShared(context, seen)).map(({ id }) => id);
  if (kept.length === 0) return;
  const { retainedIds = [], keptIds = [] } = verdictOf(context);
  await context.saveLifecycle('volumes', { keptIds: [...new Set([...keptIds, ...kept])] });
  const named = !context.purge && mayHaveRun(context) ? retainedIds : [];
  const unnamed = kept.filter((id) => !named.includes(id) && !shared.includes(id));
  noteKept(context, "volumes that have another cluster's tag too", shared);
  noteKept(context, whyKept(context), unnamed);
  const purge = `Until the name is used again, \`slipway delete ${context.cluster.name} --purge\` removes the cluster's volumes and backups.`;
  const charges =
    'EC2 charges for kept volumes, which never expire. `aws ec2 delete-volume --volume-id ID` removes one.';
  context.note(context.purge ? charges : `${charges} ${purge}`);
}
