import { requireCluster } from '../../inspect/record/refusal';
import type { OperationKind, OperationOptions, OperationRecord } from '../../store/table/records';
import type { Requester } from '../lifecycle/start';
import { beginOperation } from '../lifecycle/start';
import { clearLease, exists, refuseIfDoomed } from './lease';

/** Starts an operation that acts on an existing cluster, and brings no spec. */
export function startOperation(
  name: string,
  kind: OperationKind,
  requester: Requester,
  options: OperationOptions = {},
): Promise<OperationRecord> {
  return beginOperation(name, [kind, options], requester, async (last) => {
    const cluster = exists(last) ? last : await requireCluster(name);
    if (cluster.leaseHolder) return clearLease(cluster, kind);
    refuseIfDoomed(cluster);
    // What a person has asked for stands until the schedule's next trigger.
    const marks = kind === 'stop' || kind === 'start' ? { scheduledUpTo: new Date().toISOString() } : undefined;
    return { kind, options, cluster, marks };
  });
}
