// A Job runs once for each version of it. Kubernetes cannot change one, so a changed Job is deleted and made again.
import { sha256 } from '../../sha256';
import { groupKindOf, labelOf, type ManifestDocument, type ObjectRef } from '../../spec/manifests';
import { ifFound } from '../kubernetes/api';
import { isImmutable } from './refusals';
import { type LiveObject, managerOf, type Session } from './session';
import { type Fields, isFields, specOf } from './values';

interface Job extends LiveObject {
  status?: { active?: number; terminating?: number };
}

export const STILL_STOPPING = 'the pods of the earlier Job have not stopped yet';

export const isJob = (ref: ObjectRef): boolean => groupKindOf(ref) === 'Job.batch';

function digestOf(spec: Fields): string {
  const sorted = (_key: string, value: unknown): unknown =>
    isFields(value) && !Array.isArray(value)
      ? Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1)))
      : value;
  return sha256(JSON.stringify(spec, sorted)).slice(0, 16);
}

/** True once it has gone. One that runs stays until its pods have stopped, so two versions never run at once. */
export async function deleteJob({ api, agent }: Session, ref: ObjectRef, path: string): Promise<boolean> {
  const job = await ifFound(api.get<Job>(path));
  if (job && !job.metadata.deletionTimestamp) {
    await api.delete(path, job.status?.active || job.status?.terminating ? 'Foreground' : 'Background');
    agent.log(`Deleted ${labelOf(ref)}, which has changed, to make it again.`);
  }
  return !(await ifFound(api.get(path)));
}

/** Applies a Job of an add-on's manifest. Gives the reason to try again, if there is one. */
export async function applyJob(
  session: Session,
  addon: string,
  document: ManifestDocument,
  path: string,
): Promise<string | undefined> {
  const { api, inventory } = session;
  const { ref, text } = document;
  const spec = specOf(document);
  const digest = digestOf(spec);
  const { ran, borrowed } = inventory.listed(addon, ref) ?? {};
  const live = await ifFound(api.get<Job>(path));
  const isThere = live !== undefined && !live.metadata.deletionTimestamp;
  // Kubernetes clears such a Job away when it has finished.
  if (!isThere && ran === digest && typeof spec.ttlSecondsAfterFinished === 'number') return undefined;
  if (live && !isThere) return STILL_STOPPING;

  try {
    await api.apply(path, text, managerOf(addon));
  } catch (error) {
    if (!live || !isImmutable(error)) throw error;
    // It differs only by what a webhook did to it when it was made.
    if (ran === digest) return undefined;
    if (borrowed) throw error;
    await inventory.amend(addon, ref, { ran: undefined });
    if (!(await deleteJob(session, ref, path))) return STILL_STOPPING;
    await api.apply(path, text, managerOf(addon));
  }
  await inventory.amend(addon, ref, { ran: digest, borrowed: live && borrowed });
  return undefined;
}
