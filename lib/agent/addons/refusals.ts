// Says briefly why the API server refused a document, and what to do.
import { Failure, messageOf } from '../../failure';
import { few, shortened } from '../../phrases';
import { groupKindOf, isKept, labelOf, type ManifestDocument, type ObjectRef } from '../../spec/manifests';
import { ApiError } from '../kubernetes/api';
import { findLive } from './prune';
import type { Session } from './session';
import { differences, specOf } from './values';

interface Complaint {
  field: string;
  /** Without the value, which may be a whole pod template. */
  reason: string;
}

const MEND = 'Mend the manifest, and run `slipway apply` again.';
const VALUE = /^Invalid value: (?:"(?:[^"\\]|\\.)*"|[^"\s]*[{[].*[}\]]|\S+): /;
const IMMUTABLE =
  /immutable|cannot change|may not (be )?change|updates to .* are forbidden|can not be less than|in tandem with|may not add or remove|can not be modified/i;
const QUOTED_CHARACTERS = 200;

/** For these kinds the server blames the whole `spec`. This is what may change in it. */
const MUTABLE: Record<string, RegExp> = {
  'StatefulSet.apps':
    /^spec\.(replicas|ordinals|template|updateStrategy|revisionHistoryLimit|persistentVolumeClaimRetentionPolicy|minReadySeconds)\b/,
  Pod: /^spec\.(activeDeadlineSeconds|tolerations|schedulingGates|\w*[cC]ontainers\[\d+\]\.image$)/,
  PersistentVolumeClaim: /^spec\.volumeAttributesClassName/,
};

/** Deleting one of these loses nothing that its manifest does not have. */
const HOLDS_NOTHING =
  /^(Deployment\.apps|DaemonSet\.apps|ReplicaSet\.apps|Job\.batch|Service|(Cluster)?RoleBinding\..*|\w+Class\.\w+\.k8s\.io|CSIDriver\..*)$/;

export const describe = ({ place, ref }: ManifestDocument): string => `${place} (${labelOf(ref)})`;

function complaintsOf(error: unknown): Complaint[] {
  if (!(error instanceof ApiError) || error.status !== 422) return [];
  return (error.causes ?? []).map(({ field = '', message = '' }) => ({
    field,
    reason: (message.split('\n')[0] ?? '').replace(VALUE, ''),
  }));
}

/** Nothing is wrong with the document, but that the object which exists cannot be changed into it. */
export function isImmutable(error: unknown): boolean {
  const complaints = complaintsOf(error);
  return complaints.length > 0 && complaints.every(({ reason }) => IMMUTABLE.test(reason));
}

export function refused(document: ManifestDocument, cause: unknown, hint: string = MEND): Failure {
  const complaints = complaintsOf(cause);
  const mistakes = complaints.filter(({ reason }) => !IMMUTABLE.test(reason));
  // A complaint of an immutable field quotes the whole of it, and would bury the mistake.
  const why =
    mistakes.length > 0 && mistakes.length < complaints.length
      ? few([...new Set(mistakes.map(({ field, reason }) => `${field}: ${shortened(reason, QUOTED_CHARACTERS)}`))])
      : messageOf(cause);
  return new Failure('AddonFailed', `${describe(document)} was refused: ${why}`, hint, { cause });
}

function remedy(ref: ObjectRef, namespace?: string): string {
  const kind = groupKindOf(ref);
  const remove = `kubectl delete ${kind.toLowerCase()} ${ref.name}${namespace ? ` -n ${namespace}` : ''}`;
  if (isKept(ref)) return 'make a new one under another name and move the data: deleting this one would delete data';
  if (kind === 'StatefulSet.apps') {
    return `run \`${remove} --cascade=orphan\`, which keeps its pods and leaves their volumes as they are`;
  }
  return HOLDS_NOTHING.test(kind)
    ? `run \`${remove}\` to have it made anew`
    : `save what it holds and run \`${remove}\` to have it made anew`;
}

/** For a refusal that `isImmutable`. */
export async function cannotChange(session: Session, document: ManifestDocument, cause: unknown): Promise<Failure> {
  const { ref } = document;
  const live = (await findLive(session, ref))?.object;
  const mutable = MUTABLE[groupKindOf(ref)];
  const named = complaintsOf(cause).flatMap(({ field, reason }) => {
    if (/can not be less than/.test(reason)) return `${field} to less`;
    if (field !== 'spec' || !mutable || !live) return field;
    const changed = differences(specOf(document), live.spec, 'spec').filter((path) => !mutable.test(path));
    // What was taken out of the document does not show as a difference.
    return changed.length > 0 ? changed : `${field} (${shortened(reason, 2 * QUOTED_CHARACTERS)})`;
  });
  const message = `${describe(document)} exists, and Kubernetes cannot change its ${few([...new Set(named)], 3)}`;
  const hint = `Undo that change, or ${remedy(ref, live?.metadata.namespace)}. Then run \`slipway apply\` again.`;
  return new Failure('AddonFailed', message, hint, { cause });
}
