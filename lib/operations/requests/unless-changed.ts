import { Refusal } from '../../failure';
import type { ClusterRecord, OperationRecord } from '../../store/table/records';
import { beginOperation, type Intent, type Requester } from '../lifecycle/start';

/** For what the sweep has decided by `record`. It is refused if any operation has begun since that was read. */
export function startUnlessChanged(
  { name, leaseNumber }: ClusterRecord,
  requester: Requester,
  intent: Pick<Intent, 'kind' | 'options' | 'reason' | 'marks'>,
): Promise<OperationRecord> {
  return beginOperation(name, intent.kind, requester, async (now) => {
    if (now?.leaseNumber !== leaseNumber) throw new Refusal(409, 'Changed', `${name} has changed.`, '');
    return { ...intent, cluster: now };
  });
}
