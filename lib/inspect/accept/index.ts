import type { Refusal } from '../../failure';
import { refusedChanges } from '../../spec/changes';
import type { Cluster, ClusterSpec } from '../../spec/schema';
import { minorOf } from '../../spec/versions';
import type { StackSettings } from '../../stack-settings';
import type { ClusterRecord } from '../../store/table/records';
import { specRefusal } from '../record/refusal';
import { chooseTtl, expiryProblems } from '../record/safeguards';
import { placementProblems } from './placement';
import { specToCompare, versionProblems } from './version';

/**
 * Fills in what the stack and the request decide. A cluster keeps its version when the stack's default moves on.
 * `ttl` is the request's own: a duration, or `none`.
 */
export function completeSpec(
  { spec }: Cluster,
  stack: StackSettings,
  existing?: ClusterRecord,
  ttl?: string,
): ClusterSpec {
  const kubernetesVersion =
    spec.kubernetesVersion ?? existing?.spec.kubernetesVersion ?? stack.defaultKubernetesVersion;
  const lifecycle = { ...spec.lifecycle, ttl: chooseTtl(spec, existing, ttl).ttl };
  return { ...spec, region: spec.region ?? stack.region, kubernetesVersion, lifecycle };
}

/** What can be refused without asking AWS. */
export function problemsOf(spec: ClusterSpec, stack: StackSettings, existing?: ClusterRecord): Refusal['problems'] {
  const problems: Refusal['problems'] = [];
  if (spec.region !== stack.region) {
    const message = `is ${spec.region}, but this stack is in ${stack.region}. Use a stack in ${spec.region}, or change it.`;
    problems.push({ path: 'spec.region', message });
  }
  const wanted = spec.kubernetesVersion ?? '';
  const runnable = stack.kubernetesVersions;
  if (runnable && !runnable.some((version) => version === wanted || minorOf(version) === wanted)) {
    const message = `is ${wanted}, but this stack runs only ${runnable.join(' and ')}.`;
    problems.push({ path: 'spec.kubernetesVersion', message });
  }
  if (existing) problems.push(...expiryProblems(existing, spec));
  if (existing?.resolved) {
    problems.push(
      ...refusedChanges(specToCompare(existing, wanted), spec),
      ...versionProblems(existing, wanted),
      ...placementProblems(existing, spec),
    );
  }
  return problems;
}

export function acceptSpec(
  cluster: Cluster,
  stack: StackSettings,
  existing?: ClusterRecord,
  ttl?: string,
): ClusterSpec {
  const spec = completeSpec(cluster, stack, existing, ttl);
  const problems = problemsOf(spec, stack, existing);
  if (problems.length === 0) return spec;
  throw specRefusal(problems);
}
