// Applies one manifest: namespaces and CRDs first, and then the rest in its author's order.
import { Failure, messageOf } from '../../failure';
import { groupKindOf, isCrd, type ManifestDocument, typeOf } from '../../spec/manifests';
import { NotReady } from '../base/errors';
import { ApiError, ifFound, isUnavailable } from '../kubernetes/api';
import { applyJob, isJob } from './jobs';
import { cannotChange, describe, isImmutable, refused } from './refusals';
import { lackingAfterWait, managerOf, type Session } from './session';

interface Crd {
  status?: { conditions?: { type: string; status: string; message?: string }[] | null };
}

async function unserved({ discovery }: Session, documents: ManifestDocument[]): Promise<ManifestDocument[]> {
  const firstOfType = documents.filter(
    ({ ref }, index) => documents.findIndex((other) => typeOf(other.ref) === typeOf(ref)) === index,
  );
  const paths = await Promise.all(firstOfType.map(({ ref }) => discovery.pathOf(ref)));
  return firstOfType.filter((_, index) => !paths[index]);
}

/**
 * Comes before any write: half an add-on, such as a webhook without its certificate, can break a whole cluster.
 * It waits, because an earlier add-on's operator may be about to define the kind.
 */
export async function requireKinds(session: Session, documents: ManifestDocument[]): Promise<void> {
  const defined = new Set(documents.flatMap(({ defines }) => defines));
  const foreign = documents.filter(({ ref }) => !defined.has(typeOf(ref)));
  const unknown = await lackingAfterWait(session, () => unserved(session, foreign));
  if (unknown.length === 0) return;
  const kinds = unknown.map(({ ref, place }) => `${typeOf(ref)} (${place})`).join(' or ');
  const hint = 'List the add-on that brings its CustomResourceDefinition before this one, or correct the apiVersion.';
  throw new Failure('UnknownKind', `neither the cluster nor the manifest defines ${kinds}`, hint);
}

function isOnlyEarly(error: unknown): boolean {
  if (isUnavailable(error)) return true;
  if (!(error instanceof ApiError)) return false;
  // The controller manager gives a new namespace its service account a moment later.
  return (
    error.status === 409 ||
    /could not find the requested resource|serviceaccount "default" not found|being terminated/.test(error.message)
  );
}

/** Gives the reason to try again, if there is one. */
async function applyOne(session: Session, document: ManifestDocument, addon: string): Promise<string | undefined> {
  try {
    const path = await session.discovery.pathOf(document.ref);
    if (!path) return `${typeOf(document.ref)} is not served yet`;
    if (isJob(document.ref)) return await applyJob(session, addon, document, path);
    await session.api.apply(path, document.text, managerOf(addon));
    return undefined;
  } catch (cause) {
    // With the server itself away, the other documents would fare no better.
    if (cause instanceof NotReady) throw cause;
    if (isOnlyEarly(cause)) return messageOf(cause);
    throw isImmutable(cause) ? await cannotChange(session, document, cause) : refused(document, cause);
  }
}

/** One that has to wait does not hold up the rest: the webhook that it waits for may be further down. */
export async function applyInOrder(session: Session, documents: ManifestDocument[], addon: string): Promise<void> {
  const applied = new Set<ManifestDocument>();
  const [waiting] = await lackingAfterWait(session, async () => {
    const reasons: string[] = [];
    for (const document of documents.filter((each) => !applied.has(each))) {
      const reason = await applyOne(session, document, addon);
      if (reason) reasons.push(`${describe(document)}: ${reason}`);
      else applied.add(document);
    }
    return reasons;
  });
  if (waiting) throw new NotReady(waiting);
}

async function isEstablished({ api }: Session, document: ManifestDocument): Promise<boolean> {
  const { apiVersion, name } = document.ref;
  const { status } = await api.get<Crd>(`/apis/${apiVersion}/customresourcedefinitions/${name}`);
  const conditions = status?.conditions ?? [];
  const clash = conditions.find((each) => each.type === 'NamesAccepted' && each.status === 'False');
  if (clash) throw refused(document, clash.message);
  return conditions.some((each) => each.type === 'Established' && each.status === 'True');
}

/** Published manifests often leave their namespace to a separate file. */
async function createNamespaces({ api, discovery }: Session, documents: ManifestDocument[]): Promise<void> {
  const seen = new Set<string>();
  for (const document of documents) {
    const { namespace: name } = document.ref;
    if (!name || seen.has(name) || !(await discovery.pathOf(document.ref))?.includes('/namespaces/')) continue;
    seen.add(name);
    if (await ifFound(api.get(`/api/v1/namespaces/${encodeURIComponent(name)}`))) continue;
    await api.post('/api/v1/namespaces', { apiVersion: 'v1', kind: 'Namespace', metadata: { name } }).catch((cause) => {
      throw isOnlyEarly(cause) ? new NotReady(messageOf(cause)) : refused(document, cause);
    });
  }
}

export async function applyDocuments(session: Session, documents: ManifestDocument[], addon: string): Promise<void> {
  const namespaces = documents.filter(({ ref }) => groupKindOf(ref) === 'Namespace');
  const crds = documents.filter(({ ref }) => isCrd(ref));
  const first = new Set([...namespaces, ...crds]);
  await applyInOrder(session, [...first], addon);

  const [late] = await lackingAfterWait(session, async () => {
    const established = await Promise.all(crds.map((crd) => isEstablished(session, crd)));
    return crds.filter((_, index) => !established[index]);
  });
  if (late) throw new NotReady(`${describe(late)} is not established yet`);

  const rest = documents.filter((document) => !first.has(document));
  const [unlisted] = await lackingAfterWait(session, () => unserved(session, rest));
  if (unlisted) throw new NotReady(`${typeOf(unlisted.ref)} is not served yet`);
  await createNamespaces(session, rest);
  await applyInOrder(session, rest, addon);
}
