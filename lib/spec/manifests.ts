// Splits a manifest, and reads only what names each object. Its values are left for the API server to read.
import { Document, isNode, isSeq, parseDocument } from 'yaml';
import { Failure, messageOf } from '../failure';

export interface ObjectRef {
  apiVersion: string;
  kind: string;
  name: string;
  namespace?: string;
}

export interface ManifestDocument {
  ref: ObjectRef;
  /** As the author wrote it. */
  text: string;
  /** Such as "document 3, line 41". */
  place: string;
  /** Of a CustomResourceDefinition: the kinds that it serves, as `typeOf` spells them. */
  defines: string[];
}

interface Head {
  apiVersion?: unknown;
  kind?: unknown;
  metadata?: { name?: unknown; namespace?: unknown };
  spec?: { group?: string; names?: { kind?: string }; versions?: { name?: string; served?: string }[] };
}

/** YAML allows this nowhere but between documents, not even in a quoted or block text. */
const SEPARATOR = /^(?=---(?:\s|$))/m;
const API_VERSION = /^(?:[a-z0-9][a-z0-9.-]*\/)?[a-z0-9]+$/;

export const typeOf = ({ apiVersion, kind }: ObjectRef): string => `${kind} in ${apiVersion}`;
export const groupOf = ({ apiVersion }: ObjectRef): string => apiVersion.split('/').at(-2) ?? '';
export const groupKindOf = (ref: ObjectRef): string => [ref.kind, groupOf(ref)].filter(Boolean).join('.');
export const isCrd = (ref: ObjectRef): boolean => groupKindOf(ref) === 'CustomResourceDefinition.apiextensions.k8s.io';

export function labelOf({ kind, namespace, name }: ObjectRef): string {
  return `${kind} ${namespace ? `${namespace}/` : ''}${name}`;
}

/** Deleting one of these, or a CRD, would take data with it that no manifest can bring back. */
const HOLDS_DATA = ['Namespace', 'PersistentVolumeClaim', 'PersistentVolume'];

/** Whether it stays in the cluster when it leaves its add-on. */
export const isKept = (ref: ObjectRef): boolean => HOLDS_DATA.includes(groupKindOf(ref)) || isCrd(ref);

/** A namespace that is given for an object that has none counts for nothing. */
export function isSame(a: ObjectRef, b: ObjectRef, namespaced = true): boolean {
  if (a.name !== b.name || groupKindOf(a) !== groupKindOf(b)) return false;
  return !namespaced || (a.namespace ?? 'default') === (b.namespace ?? 'default');
}

/** Windows' shells write UTF-16 when output is redirected. */
export function decodeManifest(bytes: Buffer): string {
  const encoding = { fffe: 'utf-16le', feff: 'utf-16be' }[bytes.toString('hex', 0, 2)] ?? 'utf-8';
  try {
    return new TextDecoder(encoding, { fatal: true }).decode(bytes);
  } catch {
    throw new Failure('InvalidManifest', 'its manifest is not text', 'Save it as UTF-8.');
  }
}

function invalid(place: string, problem: string): Failure {
  return new Failure('InvalidManifest', `${place}: ${problem}`, 'Mend the manifest, and run `slipway apply` again.');
}

const textOf = (value: unknown): string | undefined =>
  typeof value === 'string' && !/^(null|~|)$/.test(value) ? value : undefined;

function definedBy({ spec }: Head): string[] {
  const versions = Array.isArray(spec?.versions) ? spec.versions : [];
  return versions
    .filter((version) => version?.served !== 'false')
    .map((version) =>
      typeOf({ apiVersion: `${spec?.group}/${version?.name}`, kind: `${spec?.names?.kind}`, name: '' }),
    );
}

function readDocument(text: string, place: string): ManifestDocument[] {
  // With the failsafe schema every scalar stays text, so a list's items are written out as they were.
  const document = parseDocument(text, { schema: 'failsafe', merge: true, uniqueKeys: false, prettyErrors: false });
  const [error] = document.errors;
  if (error) throw invalid(place, `it is not YAML: ${error.message}`);
  let head: Head | null;
  try {
    head = document.toJS();
  } catch (cause) {
    throw invalid(place, `it is not YAML: ${messageOf(cause)}`);
  }
  if (!head || (typeof head === 'string' && !textOf(head))) return [];

  const [apiVersion, kind, name] = [head.apiVersion, head.kind, head.metadata?.name].map(textOf);
  const items = document.get('items', true);
  if (kind?.endsWith('List') && isSeq(items)) {
    return items.items.filter(isNode).flatMap((item, index) => {
      const alone = new Document(item, { schema: 'failsafe' });
      return readDocument(alone.toString({ lineWidth: 0, verifyAliasOrder: false }), `${place}, item ${index + 1}`);
    });
  }
  if (!apiVersion || !kind) throw invalid(place, 'it has no apiVersion and kind, so it is no Kubernetes object');
  if (!API_VERSION.test(apiVersion)) throw invalid(place, `${JSON.stringify(apiVersion)} is no apiVersion`);
  if (!name) throw invalid(place, `the ${kind} has no metadata.name`);
  const ref = { apiVersion, kind, name, namespace: textOf(head.metadata?.namespace) };
  if ([name, ref.namespace].some((part = '') => /^\.\.?$|[/%]/.test(part))) {
    throw invalid(place, `${labelOf(ref)} is no valid name`);
  }
  return [{ ref, text, place, defines: isCrd(ref) ? definedBy(head) : [] }];
}

/** Documents are counted from 1, without the empty ones. */
export function readManifest(text: string): ManifestDocument[] {
  const documents: ManifestDocument[] = [];
  let [count, line] = [0, 1];
  for (const part of text.split(SEPARATOR)) {
    const found = readDocument(part, `document ${count + 1}, line ${line}`);
    if (found.length > 0) count++;
    documents.push(...found);
    line += part.split('\n').length - 1;
  }
  return documents;
}
