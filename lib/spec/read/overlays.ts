// Lays overlays over a spec, as the files are written, and remembers which file each value came from.
import { suggestion } from '../checks/issues';
import { merged } from '../merge';
import { formatPath, type Path, type Problem, SpecError } from '../problems';
import { isMapping } from '../values/mapping';
import type { SourceDocument } from './documents';

export interface Layer extends SourceDocument {
  file?: string;
}

/** A value's place in the file that gave it. */
export interface Origin {
  layer: Layer;
  path: Path;
}

type Fields = Record<string, unknown>;

/** The lists whose entries are matched by name, each with the name of an entry that gives none. */
const NAMED_LISTS: Record<string, string | undefined> = { 'spec.workers': 'default', 'spec.addons': undefined };
/** Here a null is a value: it lifts an expiry. */
const TTL = 'spec.lifecycle.ttl';
const REMOVED = Symbol('removed');

const isNamedList = (path: Path): boolean => Object.hasOwn(NAMED_LISTS, formatPath(path));

function nameIn(path: Path, entry: Fields): string | undefined {
  if (!isNamedList(path)) return undefined;
  return entry.name === undefined || entry.name === null ? NAMED_LISTS[formatPath(path)] : String(entry.name);
}

const namesIn = (path: Path, list: unknown): (string | undefined)[] =>
  Array.isArray(list) ? list.map((entry) => (isMapping(entry) ? nameIn(path, entry) : undefined)) : [];

const childOf = (value: unknown, key: PropertyKey): unknown =>
  typeof value === 'object' && value !== null && Object.hasOwn(value, key) ? Reflect.get(value, key) : undefined;

/** Marks what an overlay removes, and turns its maps of groups and add-ons by name into lists. */
class Preparation {
  readonly problems: Problem[] = [];

  constructor(private readonly overlay: Layer) {}

  /** `below` is what the earlier files have at this path. */
  prepare(value: unknown, below: unknown, path: Path): unknown {
    if (value === null) return this.removal(below, path);
    if (isNamedList(path) && typeof value === 'object') return this.entries(value, below, path);
    if (!isMapping(value)) return value;
    const prepared = Object.entries(value).map(([key, child]) => [
      key,
      this.prepare(child, childOf(below, key), [...path, key]),
    ]);
    return Object.fromEntries(prepared);
  }

  private complain(path: Path, message: string): void {
    const { file } = this.overlay;
    this.problems.push({ file, line: this.overlay.lineOf(path), path: formatPath(path), message });
  }

  /** A key whose lines have all been commented out must not take a section away. */
  private removal(below: unknown, path: Path): unknown {
    if (!this.overlay.spellingOf(path))
      this.complain(path, 'has nothing after it: write null to remove it, or leave it out');
    // With nothing of the earlier files to remove, it is meant for helm, which then drops the chart's default.
    const isForHelm = (below ?? null) === null && path[1] === 'addons' && path.slice(3, -1).includes('values');
    return formatPath(path) === TTL || isForHelm ? null : REMOVED;
  }

  private entries(given: object, below: unknown, path: Path): unknown {
    // Like any other empty map, it changes nothing.
    if (isMapping(given) && Object.keys(given).length === 0) return below ?? REMOVED;
    const known = namesIn(path, below);
    if (below && (!Array.isArray(below) || known.includes(undefined)))
      this.complain(path, 'cannot be merged: in the earlier files it must be a list of maps, each with a name');
    return Object.entries(given).map(([key, entry]) => {
      const at = [...path, Array.isArray(given) ? Number(key) : key];
      const name = Array.isArray(given) ? namesIn(path, [entry])[0] : key;
      if (name === undefined) this.complain(at, 'needs a name, by which it is merged');
      else if (entry === null && !known.includes(name)) {
        const meant = suggestion(
          name,
          known.flatMap((each) => each ?? []),
        );
        this.complain(
          at,
          `cannot be removed: the earlier files have no ${name}${meant ? `; did you mean "${meant}"?` : ''}`,
        );
      }
      const prepared = this.prepare(entry, childOf(below, known.indexOf(name)), at);
      if (prepared === REMOVED) return { name, isRemoved: REMOVED };
      if (!isMapping(prepared)) this.complain(at, 'must be a map, or null');
      return Array.isArray(given) ? prepared : { name, ...(prepared as Fields) };
    });
  }
}

function withoutRemoved(value: unknown): unknown {
  if (Array.isArray(value)) return value.filter((entry) => childOf(entry, 'isRemoved') !== REMOVED).map(withoutRemoved);
  if (!isMapping(value)) return value;
  const kept = Object.entries(value).filter(([, child]) => child !== REMOVED);
  return Object.fromEntries(kept.map(([key, child]) => [key, withoutRemoved(child)]));
}

/** Maps merge by key, groups and add-ons by name, and `null` removes. Any other list is replaced. */
export function overlaid(base: Layer, overlays: Layer[]): unknown {
  return overlays.reduce((below, overlay) => {
    const preparation = new Preparation(overlay);
    const above = preparation.prepare(overlay.value, below, []);
    if (preparation.problems.length > 0) throw new SpecError(preparation.problems);
    return withoutRemoved(merged(below, above, { nameIn }));
  }, base.value);
}

/** The last file that gives the value at this path of the merged spec, or else the nearest value around it. */
export function originOf(whole: unknown, layers: [Layer, ...Layer[]], path: Path): Origin {
  let holders = layers.map((layer) => ({ layer, path: [] as Path, value: layer.value }));
  let value = whole;
  for (const [depth, key] of path.entries()) {
    const at = path.slice(0, depth);
    const name = layers.length > 1 ? namesIn(at, value)[Number(key)] : undefined;
    const isReplaced = Array.isArray(value) && name === undefined;
    const deeper = (isReplaced ? holders.slice(-1) : holders).flatMap((holder) => {
      // Of two entries with one name, the second is the mistake.
      const find = namesIn(at, value).indexOf(name) < Number(key) ? 'lastIndexOf' : 'indexOf';
      const own = name === undefined ? key : Array.isArray(holder.value) ? namesIn(at, holder.value)[find](name) : name;
      const child = childOf(holder.value, own);
      return child === undefined ? [] : [{ layer: holder.layer, path: [...holder.path, own], value: child }];
    });
    if (deeper.length === 0) break;
    [holders, value] = [deeper, childOf(value, key)];
  }
  return (path.length > 0 && holders[0]?.path.length ? holders.at(-1) : undefined) ?? { layer: layers[0], path };
}
