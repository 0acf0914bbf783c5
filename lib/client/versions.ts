import type { ClusterView } from '../api/schemas';

/** The version that runs, and the wanted one too wherever the two are not the same. */
export function versionText({ kubernetesVersion, runningVersions, spec }: ClusterView): string {
  const wanted = kubernetesVersion ?? spec.kubernetesVersion ?? '';
  // A stack of an earlier release does not say what runs.
  const running = runningVersions?.join(', ') ?? wanted;
  return running === wanted ? wanted : `${running || 'none'} (${wanted} wanted)`;
}
