// What the cluster's record knows of the add-ons inside the cluster. A spec is stored long before its add-ons are
// applied, and a release or a manifest in S3 may change them under the same spec, so the spec alone cannot tell.
import { isDeepStrictEqual } from 'node:util';
import { enabledAddons } from '../../addons';
import { CATALOGUE } from '../../addons/catalogue';
import type { Run, TaskContext } from '../../engine/task';
import type { Addon } from '../../protocol/commands';
import { canonicalJson } from '../../resources/identity/documents';
import type { Outcome, ReadContext } from '../../resources/shared/resource';
import { sha256 } from '../../sha256';
import type { AccessEntry, AddonSpec, ClusterSpec } from '../../spec/schema';
import { runCommand } from '../../stages/shared/command';
import { storedList } from './marks';

/** The key in the cluster's state. */
const ADDONS = 'addons';

export type AddonSet = 'system' | 'cluster';

/** By add-on's name. */
export type Digests = Map<string, string>;

/** An add-on without its chart's values, which may be large and do not matter to its removal. */
export interface AddonOutline extends Pick<AddonSpec, 'name' | 'manifest'> {
  /** Of a chart's release. */
  namespace?: string;
}

/** What a spec puts inside a cluster, and a later spec may take away. */
export interface Contents {
  access: AccessEntry[];
  addons: AddonOutline[];
}

export function digestsOf(addons: Addon[]): Digests {
  return new Map(addons.map(({ name, source }) => [name, sha256(canonicalJson(source)).slice(0, 16)]));
}

/** Nothing if the set was never applied, or only by a release that kept no digests. */
export function appliedDigests(context: Pick<ReadContext, 'state'>, set: AddonSet): Digests | undefined {
  const lines = storedList(context, ADDONS, set);
  return lines.length > 0 ? new Map(lines.map((line) => line.split('=') as [string, string])) : undefined;
}

export function contentsOf(spec: ClusterSpec): Contents {
  const addons = enabledAddons(spec).map(({ name, manifest, chart }) => ({
    name,
    ...(manifest ? { manifest } : { namespace: chart ? (chart.namespace ?? 'default') : CATALOGUE[name]?.namespace }),
  }));
  return { access: spec.access, addons };
}

/** That of the stored spec, and what has left earlier specs since the add-ons were last applied. */
export function possibleContents(context: Pick<ReadContext, 'cluster' | 'state'>): Contents {
  const { access, addons } = contentsOf(context.cluster.spec);
  const departing = <T>(attribute: string): T[] =>
    storedList(context, ADDONS, attribute).map((each) => JSON.parse(each));
  return {
    access: [...departing<AccessEntry>('departingAccess'), ...access],
    addons: [...departing<AddonOutline>('departingAddons'), ...addons],
  };
}

/** Comes before `next` is stored, so that a plan still names what an operation that stops early has yet to take away. */
export async function noteDeparting(run: Run, next: ClusterSpec): Promise<void> {
  if (run.state.kubernetes?.version === undefined) return;
  const [before, after] = [possibleContents(run), contentsOf(next)];
  const departing = (part: keyof Contents): string[] | undefined => {
    const left = before[part].filter((old) => !after[part].some((each) => isDeepStrictEqual(each, old)));
    return left.length > 0 ? [...new Set(left.map((each) => canonicalJson(each)))] : undefined;
  };
  await run.save(ADDONS, { departingAccess: departing('access'), departingAddons: departing('addons') });
}

/** Has a member apply the set, and records what it was given once it has. */
export async function applySet(
  context: TaskContext,
  set: AddonSet,
  wanted: () => Addon[] | Promise<Addon[]>,
  purpose: string,
): Promise<Outcome> {
  const { memo } = context;
  const args = async (): Promise<{ set: string; addons: Addon[] }> => {
    const addons = await wanted();
    memo.digests = [...digestsOf(addons)].map((pair) => pair.join('='));
    return { set, addons };
  };
  const answer = await runCommand(context, 'addons', args, purpose);
  if (answer.status !== 'done') return answer;
  const departed = set === 'cluster' && { departingAccess: undefined, departingAddons: undefined };
  await context.save(ADDONS, { [set]: memo.digests as string[] | undefined, ...departed });
  return answer;
}
