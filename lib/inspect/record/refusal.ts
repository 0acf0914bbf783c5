import { Refusal } from '../../failure';
import { getCluster } from '../../store/table/clusters';
import type { ClusterRecord } from '../../store/table/records';

export function specRefusal(problems: Refusal['problems'], hint = 'Change the spec and send it again.'): Refusal {
  const message = problems.map(({ path, message: text }) => `${path}: ${text}`).join('\n');
  return new Refusal(400, 'InvalidSpec', message, hint, problems);
}

export async function requireCluster(name: string): Promise<ClusterRecord> {
  const cluster = await getCluster(name);
  if (cluster) return cluster;
  throw new Refusal(404, 'NoSuchCluster', `There is no cluster named ${name}.`, 'See `slipway list`.');
}
