import { DeleteVolumeCommand, type Volume } from '@aws-sdk/client-ec2';
import type { VolumeVerdict } from '../../store/table/lifecycle';
import { volumes } from '../compute/kinds';
import { isForeignInstance } from '../network/blockers';
import type { Ec2Seen } from '../shared/ec2-kind';
import { anywhere } from '../shared/permissions';
import { blockedBy, isPurging } from '../shared/removal';
import { pending, type ReadContext } from '../shared/resource';
import { kubernetesTag } from '../shared/tags';
import { isCopied } from '../shared/volume-origin';
import { assumesCleanupRole } from './cleanup-policies';
import { removeInSession } from './cleanup-session';
import { leftover, listLeftovers } from './leftover';

export function verdictOf({ lifecycle }: Pick<ReadContext, 'lifecycle'>): VolumeVerdict {
  return lifecycle.volumes ?? {};
}

/** Another cluster has been given it, such as one that was created from this one's backup. */
export function isShared({ cluster }: ReadContext, { tags }: Ec2Seen<Volume>): boolean {
  return Object.keys(tags).some((key) => key.startsWith(kubernetesTag('')) && key !== kubernetesTag(cluster.id));
}

/**
 * A volume goes only if the cluster said that it may. A purge needs no such word, except for a volume that was made from
 * another's data: unless the cluster named it, it may be someone's copy with the same tags.
 */
function mayGo(context: ReadContext, seen: Ec2Seen<Volume>): boolean {
  if (isShared(context, seen)) return false;
  const { id, item } = seen;
  const { retainedIds = [], deletableIds = [], outdated } = verdictOf(context);
  if (isPurging(context)) return !isCopied(item) || retainedIds.includes(id) || deletableIds.includes(id);
  return !outdated && deletableIds.includes(id) && !retainedIds.includes(id);
}

/** The volumes that have the cluster's tag, and that this delete leaves. */
export async function keptVolumes(context: ReadContext): Promise<Ec2Seen<Volume>[]> {
  const listed = await listLeftovers(context, volumes);
  return listed.filter((seen) => seen.item.State !== 'deleting' && !mayGo(context, seen));
}

export const kubernetesVolume = leftover<Ec2Seen<Volume>>({
  kind: 'kubernetes-volume',

  observe: async (context) => (await listLeftovers(context, volumes)).filter((seen) => mayGo(context, seen)),

  async remove(context, seen) {
    const { State, Attachments } = seen.item;
    if (State === 'available' || State === 'error') {
      return removeInSession(context, seen, ({ ec2 }) => ec2().send(new DeleteVolumeCommand({ VolumeId: seen.id })));
    }
    const instanceId = Attachments?.[0]?.InstanceId;
    if (instanceId && (await isForeignInstance(context, instanceId))) {
      return blockedBy(context, seen, [{ label: `instance ${instanceId}` }]);
    }
    return pending(`${seen.label}, which is ${State}`);
  },

  removeAfter: ['instance-group'],

  permissions: (stack) => ({
    observe: [anywhere('ec2:DescribeVolumes')],
    ensure: [],
    remove: [assumesCleanupRole(stack), anywhere('ec2:DescribeInstances')],
  }),
});
