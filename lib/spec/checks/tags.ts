import type { Finding, Path } from '../problems';
import type { ClusterSpec } from '../schema';
import { LIMITS } from '../values/limits';
import { finding, poolsOf } from './shared';

export function tagProblem(key: string, value: string): string | undefined {
  const reserved = ['slipway:', 'aws:', 'kubernetes.io/cluster/'].find((prefix) =>
    key.toLowerCase().startsWith(prefix),
  );
  if (reserved) return `keys under ${reserved} are reserved`;
  // EC2 takes any character, but IAM and load balancers get the same tags and do not.
  if (!/^[\p{L}\p{Z}\p{N}_.:/=+@-]*$/u.test(key + value))
    return 'a tag may hold only letters, digits, spaces and _ . : / = + - @';
  return undefined;
}

function* badTags(at: Path, tags: Record<string, string>): Iterable<Finding> {
  for (const [key, value] of Object.entries(tags)) {
    const problem = tagProblem(key, value);
    if (problem) yield finding([...at, key], problem);
  }
}

export function* tagFindings(spec: ClusterSpec): Iterable<Finding> {
  yield* badTags(['tags'], spec.tags);
  const seen = new Set<string>();
  for (const key of Object.keys(spec.tags)) {
    if (seen.has(key.toLowerCase()))
      yield finding(['tags', key], 'differs from another key only in case, which IAM refuses');
    seen.add(key.toLowerCase());
  }
  for (const [at, { tags }] of poolsOf(spec)) {
    yield* badTags([...at, 'tags'], tags);
    const count = Object.keys({ ...spec.tags, ...tags }).length;
    if (count > LIMITS.tags)
      yield finding([...at, 'tags'], `makes ${count} tags with the cluster's, and the limit is ${LIMITS.tags}`, [
        'tags',
      ]);
  }
}
