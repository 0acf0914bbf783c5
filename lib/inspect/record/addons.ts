import type { Guarded } from '../../access/grants';
import { entriesOf } from '../../access/grants';
import { enabledAddons } from '../../addons';
import { CATALOGUE } from '../../addons/catalogue';
import type { Addon } from '../../protocol/commands';
import { canonicalJson } from '../../resources/identity/documents';
import type { ReadContext } from '../../resources/shared/resource';
import { sha256 } from '../../sha256';
import type { AccessEntry, AddonSpec } from '../../spec/schema';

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
export function appliedDigests({ lifecycle }: Pick<ReadContext, 'lifecycle'>, set: AddonSet): Digests | undefined {
  const lines = lifecycle.addons?.[set] ?? [];
  return lines.length > 0 ? new Map(lines.map((line) => line.split('=') as [string, string])) : undefined;
}

export function contentsOf(cluster: Guarded): Contents {
  const addons = enabledAddons(cluster.spec).map(({ name, manifest, chart }) => ({
    name,
    ...(manifest ? { manifest } : { namespace: chart ? (chart.namespace ?? 'default') : CATALOGUE[name]?.namespace }),
  }));
  return { access: entriesOf(cluster), addons };
}

/** That of the stored spec, and what has left earlier specs since the add-ons were last applied. */
export function possibleContents(context: Pick<ReadContext, 'cluster' | 'lifecycle'>): Contents {
  const { access, addons } = contentsOf(context.cluster);
  const { departingAccess, departingAddons } = context.lifecycle.addons ?? {};
  const parsed = <T>(lines: string[] = []): T[] => lines.map((each) => JSON.parse(each));
  return {
    access: [...parsed<AccessEntry>(departingAccess), ...access],
    addons: [...parsed<AddonOutline>(departingAddons), ...addons],
  };
}
