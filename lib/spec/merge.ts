// Lays one set of values over another, for `--overlay` and for the values of the catalogue's charts.
import { deepmergeCustom } from 'deepmerge-ts';
import type { Path } from './problems';
import { isMapping } from './values/mapping';

export interface MergeRules {
  /** What the entries of the list at this path are matched by. Without it, the upper list replaces the lower. */
  nameIn(path: Path, entry: Record<string, unknown>): unknown;
}

/** Maps merge by key, and other values are replaced. A `null` stays, for the caller to give it its meaning. */
export function merged(lower: unknown, upper: unknown, rules: MergeRules, at: Path = []): unknown {
  const mergeLists = (below: unknown[], above: unknown[], path: Path): unknown[] => {
    const nameOf = (entry: unknown): unknown => (isMapping(entry) ? rules.nameIn(path, entry) : undefined);
    if (above.length === 0 || [...below, ...above].some((entry) => nameOf(entry) === undefined)) return above;
    const matches = below.map((entry) => above.findIndex((other) => nameOf(other) === nameOf(entry)));
    const changed = below.map((entry, index) => {
      const over = above[matches[index] ?? -1];
      return over === undefined ? entry : merged(entry, over, rules, [...path, index]);
    });
    return [...changed, ...above.filter((_, index) => !matches.includes(index))];
  };
  const merge = deepmergeCustom<unknown, object, { path: Path }>({
    metaDataUpdater: (previous, { key }) => ({
      path: [...(previous?.path ?? at), ...(key === undefined ? [] : [String(key)])],
    }),
    mergeArrays: ([below = [], above = []], _utils, meta) => mergeLists([...below], [...above], meta?.path ?? at),
  });
  return merge(lower, upper);
}
