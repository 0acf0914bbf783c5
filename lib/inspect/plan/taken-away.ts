// The access, add-ons and objects that an apply takes out of a cluster.

import { type AccessEntry, covers } from '../../access/grants';
import { principalOf } from '../../access/principals';
import { manifestBody } from '../../addons/manifests';
import { Failure } from '../../failure';
import type { ReadContext } from '../../resources/shared/resource';
import { kindOfReference } from '../../spec/files';
import { decodeManifest, isKept, isSame, labelOf, type ObjectRef, readManifest } from '../../spec/manifests';
import type { Findings } from '../preflight/types';
import { type AddonOutline, contentsOf, possibleContents } from '../record/addons';
import type { Loss } from './loss';
import { lostWaysIn } from './ways-in';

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
    const how = manifest
      ? 'its objects are deleted, but for those that hold data or that another add-on has'
      : 'it is uninstalled, with its objects';
    return [{ kind: 'addon', name, detail: successor ? `${how}, and it is installed from its new source` : how }];
  });
}

/** YAML is slow to parse, and the API must answer within its time limit. */
const MAX_PARSED_BYTES = 4 * 1024 * 1024;

/** Lists manifests' objects. It gives nothing for one that the plan cannot read, which is then among the findings. */
function objectLister(
  context: ReadContext,
  findings: Findings,
): (addon: AddonOutline) => Promise<ObjectRef[] | undefined> {
  let room = MAX_PARSED_BYTES;
  return async ({ name, manifest = '' }) => {
    const skip = (why: string): undefined =>
      void findings.unchecked.push(`Could not list the objects of the add-on ${name}: ${why}`);
    if (kindOfReference(manifest) === 'https') return skip(`only the control plane fetches ${manifest}`);
    try {
      const body = await manifestBody(context, name, manifest);
      if (body.length > room) return skip(`a plan reads only ${MAX_PARSED_BYTES} bytes of manifests`);
      room -= body.length;
      return readManifest(decodeManifest(Buffer.from(body))).map(({ ref }) => ref);
    } catch (error) {
      if (!(error instanceof Failure)) throw error;
      // The parser may quote the file, which a viewer has no right to read.
      return skip(error.code === 'InvalidManifest' ? 'its manifest is not valid' : error.message);
    }
  };
}

/** By the agent's own rules: what holds data stays, and so does what only moves to another add-on. */
async function lostObjects(
  context: ReadContext,
  before: AddonOutline[],
  after: AddonOutline[],
  findings: Findings,
): Promise<Loss[]> {
  const isIn = (addons: AddonOutline[], { manifest }: AddonOutline): boolean =>
    addons.some((each) => each.manifest === manifest);
  const objectsOf = objectLister(context, findings);
  let leaving: { addon: string; ref: ObjectRef }[] = [];
  for (const addon of before.filter((each) => each.manifest && !isIn(after, each))) {
    const refs = (await objectsOf(addon)) ?? [];
    leaving.push(...refs.filter((ref) => !isKept(ref)).map((ref) => ({ addon: addon.name, ref })));
  }
  // New manifests come first, since most objects stay with their add-on.
  const wanted = after
    .filter(({ manifest }) => manifest)
    .sort((a, b) => Number(isIn(before, a)) - Number(isIn(before, b)));
  for (const addon of wanted) {
    if (leaving.length === 0) break;
    const refs = await objectsOf(addon);
    leaving = leaving.filter((each) => (refs ? !refs.some((ref) => isSame(ref, each.ref)) : each.addon !== addon.name));
  }
  return leaving.map(({ addon, ref }) => ({
    kind: 'object',
    name: labelOf(ref),
    detail: `it has left the add-on ${addon}`,
  }));
}

export async function takenAway(now: ReadContext, next: ReadContext, findings: Findings): Promise<Loss[]> {
  const before = possibleContents(now);
  const { access, addons } = contentsOf(next.cluster);
  const losses = [
    ...lostAccess(before.access, access),
    ...lostWaysIn(now.cluster, next.cluster, now.state),
    ...lostAddons(before.addons, addons),
    ...(await lostObjects(next, before.addons, addons, findings)),
  ];
  return [...new Map(losses.map((loss) => [JSON.stringify(loss), loss])).values()];
}
