import { systemAddons } from '../../addons/system';
import type { TaskContext } from '../../engine/task';
import type { AddonSet } from '../../inspect/record/addons';
import { digestsOf } from '../../inspect/record/addons';
import type { Addon, Verbs } from '../../protocol/commands';
import { companyNetworkOf } from '../../resources/compute/company-network';
import type { Memo, Outcome } from '../../resources/shared/resource';
import { runCommand } from './command';

interface AddonsMemo extends Memo {
  /** Of what was sent. */
  digests?: string[];
}

/** Has a member apply the set, and records what it was given once it has. */
export async function applySet(
  context: TaskContext<AddonsMemo>,
  set: AddonSet,
  wanted: () => Addon[] | Promise<Addon[]>,
  purpose: string,
): Promise<Outcome> {
  const { memo } = context;
  const args = async (): Promise<Verbs['addons']['args']> => {
    const addons = await wanted();
    memo.digests = [...digestsOf(addons)].map((pair) => pair.join('='));
    return { set, addons, network: companyNetworkOf(context.cluster) };
  };
  const answer = await runCommand(context, 'addons', args, purpose);
  if (answer.status !== 'done') return answer;
  const departed = set === 'cluster' && { departingAccess: undefined, departingAddons: undefined };
  await context.saveLifecycle('addons', { [set]: memo.digests, ...departed });
  return answer;
}

/** For the version that the control plane runs, which during an upgrade is not yet the spec's. */
export function applySystemAddons(context: TaskContext): Promise<Outcome> {
  const { cluster, lifecycle } = context;
  const kubernetesVersion = lifecycle.kubernetes?.version ?? cluster.resolved.kubernetesVersion;
  const running = { ...context, cluster: { ...cluster, resolved: { ...cluster.resolved, kubernetesVersion } } };
  return applySet(
    context,
    'system',
    () => systemAddons(running),
    'the network plugin and the cloud controller to be applied',
  );
}
