// An upgrade that helm could not make, because an object of the release cannot be changed.
import { type ManifestDocument, readManifest } from '../../spec/manifests';
import { NotReady } from '../base/errors';
import { isUnavailable } from '../kubernetes/api';
import { deleteJob, isJob, STILL_STOPPING } from './jobs';
import { findLive } from './prune';
import { cannotChange, describe, isImmutable, refused } from './refusals';
import { lackingAfterWait, type Session } from './session';

interface Conflict {
  document: ManifestDocument;
  path: string;
  error: unknown;
  /** It is a Job that this release made. */
  canRemake: boolean;
}

export interface FailedUpgrade {
  name: string;
  namespace: string;
  /** Of the revision that failed. */
  manifest: string;
  stderr: string;
}

/** Helm stops at the first refusal and gives only its text, so each object that exists is tried in a dry run. */
async function conflictsOf(session: Session, { name, namespace, manifest }: FailedUpgrade): Promise<Conflict[]> {
  const conflicts: Conflict[] = [];
  for (const { ref, ...rest } of readManifest(manifest)) {
    const live = await findLive(session, { ...ref, namespace: ref.namespace ?? namespace });
    if (!live) continue;
    const { annotations = {}, namespace: found } = live.object.metadata;
    const place = /^# Source: (.+)$/m.exec(rest.text)?.[1] ?? rest.place;
    const document = { ...rest, place, ref: { ...ref, namespace: found } };
    const canRemake = isJob(ref) && annotations['meta.helm.sh/release-name'] === name;
    await session.api.apply(live.path, document.text, 'helm', { dryRun: 'All' }).catch((error: unknown) => {
      if (isUnavailable(error)) throw error;
      conflicts.push({ document, path: live.path, error, canRemake });
    });
  }
  return conflicts;
}

/**
 * Deletes the Jobs that have changed, if nothing else stands in the way, and throws if something does. False if the
 * upgrade failed for another reason.
 */
export async function makeWayFor(session: Session, upgrade: FailedUpgrade): Promise<boolean> {
  const conflicts = await conflictsOf(session, upgrade);
  if (!conflicts.some(({ document }) => upgrade.stderr.includes(`"${document.ref.name}" is invalid`))) return false;
  for (const { document, error, canRemake } of conflicts) {
    if (!isImmutable(error)) throw refused(document, error, "Mend the chart's values, and run `slipway apply` again.");
    if (!canRemake) throw await cannotChange(session, document, error);
  }
  const [late] = await lackingAfterWait(session, async () => {
    const gone = await Promise.all(conflicts.map(({ document, path }) => deleteJob(session, document.ref, path)));
    return conflicts.filter((_, index) => !gone[index]);
  });
  if (late) throw new NotReady(`${describe(late.document)}: ${STILL_STOPPING}`);
  return true;
}
