import { Refusal } from '../../failure';
import { requireCluster } from '../../inspect/record/refusal';
import { beganAsDelete, isDeleting } from '../../store/table/executions';
import type { ClusterRecord, OperationOptions, OperationRecord } from '../../store/table/records';
import { reconcileLease } from '../lifecycle/reconcile';
import { beginOperation, type Requester } from '../lifecycle/start';
import { cancel, exists } from './lease';
import { leftToPurge } from './purge-deleted';

/** `only` is asked about the cluster as it is now, for callers that decided on an earlier reading. */
export function deleteCluster(
  name: string,
  requester: Requester,
  options: Pick<OperationOptions, 'purge'> = {},
  only?: (cluster: ClusterRecord) => boolean,
): Promise<OperationRecord> {
  return beginOperation(name, ['delete', options], requester, async (last) => {
    const left = options.purge && !exists(last) && (await leftToPurge(name, requester.caller, last));
    if (left) return { kind: 'delete', options, cluster: left, isNew: true };
    const cluster = exists(last) ? last : await requireCluster(name);
    const running = await reconcileLease(cluster);
    // An update's safeguards count from its request, and not only once it has passed preflight.
    const views = running?.spec && !cluster.doomed ? [cluster, { ...cluster, spec: running.spec }] : [cluster];
    if (only && !views.every(only)) throw new Refusal(409, 'Changed', `${name} has changed.`, 'Look at it again.');
    if (views.some(({ spec }) => spec.lifecycle.deletionProtection)) {
      const hint = 'Apply its spec with `lifecycle.deletionProtection: false`, then delete it.';
      throw new Refusal(409, 'DeletionProtected', `${name} has deletion protection.`, hint);
    }
    if (!cluster.leaseHolder) return { kind: 'delete', options, cluster };
    const same = running && beganAsDelete(running) && Boolean(running.options.purge) === Boolean(options.purge);
    // Only a user can change their mind about a delete that is under way.
    if (running && (same || only) && isDeleting(running)) return { running };
    if (running) await cancel(running, `A delete by ${requester.caller.arn} took its place.`);
    return 'again';
  });
}
