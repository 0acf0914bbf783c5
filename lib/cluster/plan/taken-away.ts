// The access, add-ons and objects that an apply takes out of a cluster.
import { type AccessEntry, covers, entriesOf } from '../../access/grants';
import { principalOf } from '../../access/principals';
import { Failure } from '../../failure';
import type { ReadContext } from '../../resources/resource';
import { kindOfReference } from '../../spec/files';
import { decodeManifest, isKept, isSame, labelOf, type ObjectRef, readManifest } from '../../spec/manifests';
import { type AddonOutline, contentsOf, possibleContents } from '../addons/applied';
import { manifestBody } from '../addons/manifests';
import type { Findings } from '../preflight/types';

export interface Loss {
  kind: 'access' | 'addon' | 'object';
  /** A principal, an add-on, or "Deployment web/app". */
  name: string;
  detail: string;
}

/** Pure. A right that another entry of the principal still gives is not lost. */
export function lostAccess(before: AccessEntry[], after: AccessEntry[]): Loss[] {
  return before.flatMap(({ principal, role, namespaces, groups }) => {
    const left = after.filter((each) => principalOf(each.principal) === principalOf(principal));
    const keeps = (namespace?: string): boolean =>
      left.some(
        (each) =>
          role &&
          each.role &&
          covers(each.role, role) &&
          (!each.namespaces || each.namespaces.some((name) => name === namespace)),
      );
    const places = namespaces ? namespaces.filter((name) => !keeps(name)) : keeps() ? [] : ['the whole cluster'];
    const details = [
      ...(role && places.length > 0 ? [`the role ${role} in ${places.join(', ')}`] : []),
      ...groups
        .filter((group) => !left.some((each) => each.groups.includes(group)))
        .map((group) => `the group ${group}, once the certificates that it holds have expired`),
    ];
    return details.map((detail): Loss => ({ kind: 'access', name: principal, detail }));
  });
}

/** Helm takes over nothing from a manifest, or from a release in another namespace, so such an add-on is removed first. */
function lostAddons(before: AddonOutline[], after: AddonOutline[]): Loss[] {
  return before.flatMap(({ name, manifest, namespace }): Loss[] => {
    const successor = after.find((each) => each.name === name);
    if (successor && successor.namespace === namespace) return [];
    const how = manifest ? 'its objects are deleted' : 'it is uninstalled, with its objects';
    return [{ kind: 'addon', name, detail: successor ? `${how}, and it is installed from its new source` : how }];
  });
}

/** Nothing if the plan cannot tell, which is then among the findings. */
async function objectsOf(
  context: ReadContext,
  { name, manifest = '' }: AddonOutline,
  findings: Findings,
): Promise<ObjectRef[] | undefined> {
  const skip = (why: string): undefined =>
    void findings.unchecked.push(`Could not list the objects of the add-on ${name}: ${why}`);
  if (kindOfReference(manifest) === 'https') return skip(`only the control plane fetches ${manifest}`);
  try {
    return readManifest(decodeManifest(Buffer.from(await manifestBody(context, name, manifest)))).map(({ ref }) => ref);
  } catch (error) {
    if (error instanceof Failure) return skip(error.message);
    throw error;
  }
}

/** By the agent's own rules: what holds data stays, and so does what only moves to another add-on. */
async function lostObjects(
  context: ReadContext,
  before: AddonOutline[],
  after: AddonOutline[],
  findings: Findings,
): Promise<Loss[]> {
  const outside = (these: AddonOutline[], those: AddonOutline[]): AddonOutline[] =>
    these.filter(({ manifest }) => manifest && !those.some((each) => each.manifest === manifest));
  const departing = outside(before, after);
  if (departing.length === 0) return [];
  const wanted: ObjectRef[] = [];
  const unknown: string[] = [];
  for (const addon of after.filter(({ manifest }) => manifest)) {
    const isNew = outside([addon], before).length > 0;
    if (!isNew && kindOfReference(addon.manifest ?? '') === 'https') continue;
    const refs = await objectsOf(context, addon, findings);
    if (refs) wanted.push(...refs);
    else unknown.push(addon.name);
  }
  const losses: Loss[] = [];
  for (const addon of departing.filter(({ name }) => !unknown.includes(name))) {
    for (const ref of (await objectsOf(context, addon, findings)) ?? []) {
      if (isKept(ref) || wanted.some((each) => isSame(each, ref))) continue;
      losses.push({ kind: 'object', name: labelOf(ref), detail: `it has left the add-on ${addon.name}` });
    }
  }
  return losses;
}

export async function takenAway(now: ReadContext, next: ReadContext, findings: Findings): Promise<Loss[]> {
  const before = possibleContents(now);
  const { addons } = contentsOf(next.cluster.spec);
  const losses = [
    ...lostAccess(before.access, entriesOf(next.cluster)),
    ...lostAddons(before.addons, addons),
    ...(await lostObjects(next, before.addons, addons, findings)),
  ];
  return [...new Map(losses.map((loss) => [JSON.stringify(loss), loss])).values()];
}
