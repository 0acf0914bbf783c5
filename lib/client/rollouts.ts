// Words for a rollout, which the CLI and the page share.
import type { Rollout, RolloutSummary } from '../api/rollout-schema';

export function targetWords({
  kubernetesVersion,
  updateImage,
}: Pick<RolloutSummary, 'kubernetesVersion' | 'updateImage'>): string {
  return [kubernetesVersion && `Kubernetes ${kubernetesVersion}`, updateImage && 'the newest images']
    .filter(Boolean)
    .join(' and ');
}

/** `3 succeeded, 1 running, 16 waiting`. */
export function tallyWords(clusters: Rollout['clusters']): string {
  const statuses = [...new Set(clusters.map(({ status }) => status))];
  return statuses.map((status) => `${clusters.filter((each) => each.status === status).length} ${status}`).join(', ');
}

export const passedOver = (clusters: Rollout['clusters']): Rollout['clusters'] =>
  clusters.filter(({ status }) => status === 'stopped' || status === 'busy');
