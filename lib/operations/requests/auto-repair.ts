import { Refusal } from '../../failure';
import type { ClusterRecord, OperationRecord } from '../../store/table/records';
import { beginOperation, type Requester } from '../lifecycle/start';

/** It is refused if any operation has begun since `record` was read, as the machine was judged by that record. */
export function startAutoRepair(
  { name, leaseNumber }: ClusterRecord,
  requester: Requester,
  { node, reason }: { node: string; reason: string },
): Promise<OperationRecord> {
  return beginOperation(name, 'auto-repair', requester, async (now) => {
    if (now?.leaseNumber !== leaseNumber) throw new Refusal(409, 'Changed', `${name} has changed.`, '');
    return { kind: 'auto-repair', options: { node }, cluster: now, reason };
  });
}
