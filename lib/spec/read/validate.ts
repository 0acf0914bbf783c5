// From a plain value to an accepted cluster, or to all that is wrong with it.
import { specFindings, specWarnings } from '../checks';
import { findingsOf, flatten, valueAt } from '../checks/issues';
import { type Finding, formatPath, type Path } from '../problems';
import { type Cluster, clusterSchema } from '../schema';
import { sizeFindings } from '../size';
import { LIMITS } from '../values/limits';
import { isMapping } from '../values/mapping';
import type { SourceDocument } from './documents';

export interface Validated {
  /** Present if there are no findings. */
  cluster?: Cluster;
  findings: Finding[];
  warnings: Finding[];
}

const TEXT_MAPS = new Set(['tags', 'labels', 'extraArgs']);

/**
 * A key with nothing after it means its default. In a map of text it is empty text. Null has a meaning of its own in a
 * chart's values, and in `ttl`, where it lifts an expiry.
 */
function withoutNulls(value: unknown, key?: string): unknown {
  if (Array.isArray(value)) return value.map((item) => withoutNulls(item));
  if (!isMapping(value) || key === 'values') return value;
  const entries = Object.entries(value);
  if (key && TEXT_MAPS.has(key)) return Object.fromEntries(entries.map(([name, text]) => [name, text ?? '']));
  return Object.fromEntries(
    entries
      .filter(([name, child]) => child !== null || (key === 'lifecycle' && name === 'ttl'))
      .map(([name, child]) => [name, withoutNulls(child, name)]),
  );
}

function setAt(root: unknown, path: Path, value: unknown): void {
  const holder = valueAt(root, path.slice(0, -1));
  const key = path.at(-1);
  if (typeof holder !== 'object' || holder === null || key === undefined) return;
  if (value === undefined) Reflect.deleteProperty(holder, key);
  else Reflect.set(holder, key, value);
}

/** Where text is wanted, an unquoted number is taken as it was spelt: `1.40`, `0644`. */
function parse(root: unknown, spellingOf: SourceDocument['spellingOf']): ReturnType<typeof clusterSchema.safeParse> {
  const first = clusterSchema.safeParse(root);
  if (first.success) return first;
  for (const issue of flatten(first.error.issues)) {
    const value = valueAt(root, issue.path);
    if (issue.code === 'invalid_type' && issue.expected === 'string' && ['number', 'boolean'].includes(typeof value)) {
      setAt(root, issue.path, spellingOf(issue.path) ?? String(value));
    }
  }
  return clusterSchema.safeParse(root);
}

/**
 * Takes the bad values out, so that the rules across fields can still be checked on the rest. A list entry that
 * cannot be mended takes its whole list with it, which keeps the other paths true.
 */
function salvage(root: unknown, findings: Finding[]): { cluster?: Cluster; removed: Path[] } {
  const removed: Path[] = [];
  let bad = findings.map(({ path }) => path);
  for (let pass = 0; pass < 5 && isMapping(root); pass++) {
    for (let path of bad) {
      while (path.length > 0 && (valueAt(root, path) === undefined || typeof path.at(-1) === 'number'))
        path = path.slice(0, -1);
      removed.push(path);
    }
    for (const path of removed) setAt(root, path, undefined);
    root.metadata = { name: 'unnamed' };
    const result = clusterSchema.safeParse(root);
    if (result.success) return { cluster: result.data, removed };
    bad = findingsOf(flatten(result.error.issues), root).map(({ path }) => path);
  }
  return { removed };
}

export function validateCluster(
  value: unknown,
  spellingOf: SourceDocument['spellingOf'] = () => undefined,
  now: Date = new Date(),
): Validated {
  const root = withoutNulls(value);
  const result = parse(root, spellingOf);
  if (result.success) {
    const findings = [...specFindings(result.data.spec), ...sizeFindings(result.data)];
    return findings.length > 0
      ? { findings, warnings: [] }
      : { cluster: result.data, findings, warnings: specWarnings(result.data.spec, now) };
  }
  const findings = findingsOf(flatten(result.error.issues), root);
  if (findings.length > LIMITS.problems) return { findings, warnings: [] };
  const { cluster, removed } = salvage(root, findings);
  // A rule that read a removed value has judged its default, and not what the user wrote.
  const gone = removed.map(formatPath);
  const isSound = ({ path, reads = [] }: Finding): boolean =>
    [path, ...reads]
      .map(formatPath)
      .every(
        (read) =>
          !gone.some(
            (each) => `${read}.`.startsWith(`${each}.`) || each.startsWith(`${read}.`) || each.startsWith(`${read}[`),
          ),
      );
  return { findings: [...findings, ...(cluster ? specFindings(cluster.spec).filter(isSound) : [])], warnings: [] };
}
