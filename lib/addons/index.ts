import { Failure } from '../failure';
import type { Addon } from '../protocol/commands';
import type { ReadContext } from '../resources/shared/resource';
import { isFromCatalogue } from '../spec/catalogue';
import { merged } from '../spec/merge';
import type { AddonSpec, ClusterSpec } from '../spec/schema';
import { EBS_CSI_ADDON } from '../spec/values/terms';
import { accessAddon } from './access';
import { CATALOGUE, type CatalogueEntry } from './catalogue';
import { chartAddon } from './charts';
import { manifestSource } from './manifests';
import { serviceAccountsAddon, webhookAddon } from './pod-identity';

export { systemAddons } from './system';

/** The EBS driver comes first, unless the spec gives it a place, replaces it or switches it off. */
export function enabledAddons({ addons }: ClusterSpec): AddonSpec[] {
  const implied = addons.some(({ name }) => name === EBS_CSI_ADDON) ? [] : [{ name: EBS_CSI_ADDON, enabled: true }];
  return [...implied, ...addons].filter(({ enabled }) => enabled);
}

function catalogueEntry(addon: AddonSpec): CatalogueEntry | undefined {
  return isFromCatalogue(addon) ? CATALOGUE[addon.name] : undefined;
}

/** As helm merges, but that lists of named things merge by name, so that a user's `env` keeps the proxy's. */
function withValues(addon: Addon, { name, values }: AddonSpec): Addon {
  if (!values || addon.name !== name || addon.source.kind !== 'chart') return addon;
  const byName = { nameIn: (_path: unknown, entry: Record<string, unknown>): unknown => entry.name };
  return { name, source: { ...addon.source, values: merged(addon.source.values, values, byName) as typeof values } };
}

async function addonsOf(context: ReadContext, addon: AddonSpec, sourceOf: typeof manifestSource): Promise<Addon[]> {
  const { name, manifest, chart } = addon;
  if (manifest) return [{ name, source: await sourceOf(context, name, manifest) }];
  if (chart) return [chartAddon(name, { ...chart, namespace: chart.namespace ?? 'default' }, chart.values)];
  const entry = catalogueEntry(addon);
  if (entry) return entry.addons(context).map((each) => withValues(each, addon));
  throw new Failure('AddonFailed', `The catalogue has no add-on ${name}.`, 'Give it a manifest or a chart.');
}

/** Access comes first, so that a change of it is in force even if the cluster then refuses a later add-on. */
export async function clusterAddons(
  context: ReadContext,
  sourceOf: typeof manifestSource = manifestSource,
): Promise<Addon[]> {
  const wanted = enabledAddons(context.cluster.spec);
  const accounts = wanted.flatMap((addon) => catalogueEntry(addon)?.serviceAccount ?? []);
  const [webhook, ...rest] = await Promise.all([
    webhookAddon(context),
    ...wanted.map((addon) => addonsOf(context, addon, sourceOf)),
  ]);
  return [accessAddon(context.cluster), serviceAccountsAddon(context, accounts), webhook, ...rest.flat()];
}
