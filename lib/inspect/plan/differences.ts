// Where two JSON values differ. Pure.
import { isDeepStrictEqual } from 'node:util';

export interface Difference {
  /** Such as `spec.workers[default].max`. */
  path: string;
  /** `null` where there was nothing. */
  from: unknown;
  to: unknown;
}

type Entries = Record<string, unknown>;

/** The lists whose entries have names, by the list's path without its subscripts. Other lists are compared whole. */
const NAMED_BY: Record<string, (entry: Entries) => unknown> = {
  'spec.access': ({ principal }) => principal,
  'spec.addons': ({ name }) => name,
  'spec.controlPlane.files': ({ path }) => path,
  'spec.controlPlane.volumes': ({ mountPath }) => mountPath,
  'spec.iam.serviceAccounts': ({ namespace, name }) => `${namespace}/${name}`,
  'spec.network.subnets': ({ name, id }) => name ?? id,
  'spec.workers': ({ name }) => name,
  'spec.workers.files': ({ path }) => path,
  'spec.workers.volumes': ({ mountPath }) => mountPath,
};

const isMap = (value: unknown): value is Entries =>
  typeof value === 'object' && value !== null && !Array.isArray(value);

/** Nothing if the names do not tell the entries apart. */
function byName(path: string, list: unknown): Map<string, unknown> | undefined {
  const nameOf = NAMED_BY[path.replace(/\[[^\]]*\]/g, '')];
  if (!nameOf || !Array.isArray(list)) return undefined;
  const entries = new Map(list.map((entry) => [String(nameOf(entry) ?? ''), entry]));
  return entries.size === list.length && !entries.has('') ? entries : undefined;
}

function between(
  before: Map<string, unknown>,
  after: Map<string, unknown>,
  pathOf: (key: string) => string,
): Difference[] {
  const keys = new Set([...after.keys(), ...[...before.keys()].sort()]);
  return [...keys].flatMap((key) => compare(pathOf(key), before.get(key), after.get(key)));
}

function compare(path: string, from: unknown, to: unknown): Difference[] {
  if (isDeepStrictEqual(from, to)) return [];
  const whole = [{ path, from: from ?? null, to: to ?? null }];
  if (isMap(from) && isMap(to)) {
    const pathOf = (key: string): string =>
      /^[\w-]+$/.test(key) ? `${path}.${key}` : `${path}[${JSON.stringify(key)}]`;
    const parts = between(new Map(Object.entries(from)), new Map(Object.entries(to)), pathOf);
    // To helm, a null is not the same as no value. Only the map around it can show that difference.
    return parts.some((each) => each.from === each.to) ? whole : parts;
  }
  const [before, after] = [byName(path, from), byName(path, to)];
  if (!before || !after) return whole;
  const [was, is] = [[...before.keys()], [...after.keys()]];
  const isReordered = !isDeepStrictEqual(
    was.filter((name) => after.has(name)),
    is.filter((name) => before.has(name)),
  );
  return [
    ...(isReordered ? [{ path, from: was, to: is }] : []),
    ...between(before, after, (name) => `${path}[${name}]`),
  ];
}

/** Through JSON, because the table drops what is undefined. */
export function differences(path: string, from: object, to: object): Difference[] {
  return compare(path, JSON.parse(JSON.stringify(from)), JSON.parse(JSON.stringify(to)));
}
