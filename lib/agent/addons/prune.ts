// Deciding what an add-on owns, and removing what it no longer wants.

import { isKept, isSame, labelOf, type ObjectRef } from '../../spec/manifests';
import { ifFound } from '../kubernetes/api';
import type { Listed } from './inventory';
import { type LiveObject, lackingAfterWait, managerOf, type Session } from './session';

export async function findLive(
  { api, discovery }: Session,
  ref: ObjectRef,
): Promise<{ path: string; object: LiveObject } | undefined> {
  const path = await discovery.pathInAnyVersion(ref);
  const object = path && (await ifFound(api.get<LiveObject>(path)));
  return path && object ? { path, object } : undefined;
}

/** Lists a manifest's objects. `known` is all that the set lists so far, so one that moves keeps its origin. */
export function listObjects(session: Session, refs: ObjectRef[], known: Listed[]): Promise<Listed[]> {
  return Promise.all(
    refs.map(async (ref): Promise<Listed> => {
      const earlier = known.find((each) => isSame(each, ref));
      if (earlier) return { ...ref, borrowed: earlier.borrowed, ran: earlier.ran };
      const live = await findLive(session, ref);
      const namespaced = Boolean(live?.object.metadata.namespace);
      const respelled = known.find((each) => isSame(each, ref, namespaced));
      return { ...ref, borrowed: live && (respelled ? respelled.borrowed : true) };
    }),
  );
}

export function without(listed: Listed[], refs: ObjectRef[]): Listed[] {
  return listed.filter((each) => !refs.some((ref) => isSame(each, ref)));
}

/** Removes an add-on's objects, last first, but none that is `wanted` by any add-on. */
export async function prune(session: Session, addon: string, stale: Listed[], wanted: ObjectRef[]): Promise<void> {
  const { api, agent } = session;
  const deleted: string[] = [];
  for (const listed of [...stale].reverse()) {
    const live = await findLive(session, listed);
    if (!live) continue;
    const { namespace, managedFields = [] } = live.object.metadata;
    if (wanted.some((ref) => isSame(ref, listed, Boolean(namespace)))) continue;
    const { apiVersion, kind, name, borrowed } = listed;

    if (!borrowed && !isKept(listed)) {
      await api.delete(live.path);
      deleted.push(live.path);
      agent.log(`Deleted ${labelOf(listed)}, which has left the add-on ${addon}.`);
    } else if (kind === 'ServiceAccount' && managedFields.some(({ manager }) => manager === managerOf(addon))) {
      // Applying no fields withdraws ours, and with them the account's AWS role.
      await api.apply(live.path, JSON.stringify({ apiVersion, kind, metadata: { name } }), managerOf(addon));
    } else {
      agent.log(`Kept ${labelOf(listed)}, which has left the add-on ${addon}.`);
    }
  }
  // Finalizers get their time before the add-on that serves them goes too.
  await lackingAfterWait(session, async () => {
    const objects = await Promise.all(deleted.map((path) => ifFound(api.get(path))));
    return objects.filter(Boolean);
  });
}
