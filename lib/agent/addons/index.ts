// The `addons` verb.
import { Failure, messageOf } from '../../failure';
import type { ChartSource, Verbs } from '../../protocol/commands';
import { sha256 } from '../../sha256';
import { type ObjectRef, readManifest } from '../../spec/manifests';
import type { AgentContext } from '../base/context';
import { isRetryable, NotReady } from '../base/errors';
import { isUnavailable, KubeApi } from '../kubernetes/api';
import { applyDocuments, applyInOrder, requireKinds } from './apply';
import { withNetwork } from './company-network';
import { Discovery } from './discovery';
import { type Entry, Inventory } from './inventory';
import { listObjects, prune, without } from './prune';
import { install, isWhole, uninstall } from './releases';
import type { Session } from './session';
import { type Contents, contentsOf } from './sources';

const PATIENCE_SECONDS = 30;

interface Run extends Session {
  /** The inventory as the run found it. */
  before: Entry[];
  /** The objects of every manifest in the set. One that only moves between add-ons is never deleted. */
  wanted: ObjectRef[];
}

const refsOf = ({ documents }: Contents): ObjectRef[] => documents.map(({ ref }) => ref);

/** Puts the add-on's name into whatever goes wrong. */
export async function naming(subject: string, work: () => Promise<void>): Promise<void> {
  try {
    await work();
  } catch (cause) {
    if (isUnavailable(cause) || isRetryable(cause)) throw new NotReady(`${subject}: ${messageOf(cause)}`);
    const { code = 'AddonFailed', hint = 'Run `slipway apply` again.' } = cause instanceof Failure ? cause : {};
    throw new Failure(code, `${subject}: ${messageOf(cause)}`, hint, { cause });
  }
}

async function remove(run: Run, entry: Entry): Promise<void> {
  if (entry.release) await uninstall(run, entry.name, entry.release.namespace);
  await prune(run, entry.name, entry.objects, run.wanted);
  await run.inventory.drop(entry);
}

async function applyChart(run: Run, entry: Entry, chart: ChartSource): Promise<void> {
  const { name } = entry;
  const { namespace, patch = '' } = chart;
  const digest = sha256(JSON.stringify(chart));
  if (run.inventory.get(name)?.release?.digest !== digest || !(await isWhole(run, name, namespace))) {
    await run.inventory.save({ ...entry, release: { namespace } });
    await install(run, name, chart);
  }
  await applyInOrder(run, readManifest(patch), name);
  await run.inventory.save({ ...entry, release: { namespace, digest } });
}

async function applyManifest(run: Run, entry: Entry, contents: Contents): Promise<void> {
  const { inventory } = run;
  await requireKinds(run, contents.documents);
  const known = [...run.before, ...inventory.all()].flatMap((each) => each.objects);
  const objects = await listObjects(run, refsOf(contents), known);
  const stale = without(inventory.get(entry.name)?.objects ?? [], objects);
  await inventory.save({ ...entry, objects: [...stale, ...objects] });
  await applyDocuments(run, contents.documents, entry.name);
  await prune(run, entry.name, stale, run.wanted);
  await inventory.save({ ...entry, objects: without(inventory.get(entry.name)?.objects ?? objects, stale) });
}

async function applyAddon(run: Run, name: string, position: number, contents: Contents): Promise<void> {
  const earlier = run.inventory.get(name);
  // Helm takes over nothing from a manifest, or from a release in another namespace.
  if (earlier && earlier.release?.namespace !== contents.chart?.namespace) await remove(run, earlier);
  const entry: Entry = { formatVersion: 1, name, position, objects: [] };
  await (contents.chart ? applyChart(run, entry, contents.chart) : applyManifest(run, entry, contents));
}

export async function applyAddons(
  member: AgentContext,
  { set, addons, network }: Verbs['addons']['args'],
  patienceSeconds: number = PATIENCE_SECONDS,
): Promise<Verbs['addons']['result']> {
  const agent = await withNetwork(member, network);
  return KubeApi.use(agent, async (api) => {
    const inventory = await Inventory.read(api, set).catch((error: unknown) => {
      throw isUnavailable(error) ? new NotReady(messageOf(error)) : error;
    });
    // A source that cannot be read fails in its turn, after the add-ons before it have been applied.
    const loading = addons.map((addon) => ({ name: addon.name, contents: contentsOf(agent, addon) }));
    const loaded = await Promise.allSettled(loading.map(({ contents }) => contents));
    const wanted = loaded.flatMap((each) => (each.status === 'fulfilled' ? refsOf(each.value) : []));
    const before = inventory.all();
    const run: Run = { agent, api, discovery: new Discovery(api), patienceSeconds, inventory, before, wanted };

    const applied = addons.map(({ name }) => name);
    const departed = before.filter(({ name }) => !applied.includes(name));
    // They go first, to make way for what replaces them, but only if all of that could be read.
    if (loaded.every(({ status }) => status === 'fulfilled')) {
      for (const entry of [...departed].reverse()) {
        await naming(`Removing the add-on ${entry.name}`, () => remove(run, entry));
      }
    }
    for (const [position, { name, contents }] of loading.entries()) {
      await naming(`Add-on ${name}`, async () => applyAddon(run, name, position, await contents));
    }
    return { applied, removed: departed.map(({ name }) => name) };
  });
}
