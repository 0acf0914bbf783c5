// The sweep's part in a schedule. It goes by the record alone, so a cluster with nothing due costs no call.

import { Refusal } from '../../failure';
import { dueTrigger } from '../../inspect/record/sleep';
import { log } from '../../log';
import type { ClusterRecord } from '../../store/table/records';
import { type Requester, startUnlessChanged } from '../requests';

/** Gives whether it has started a stop or a start. One that is refused stays due, until the next trigger. */
export async function followSchedule(record: ClusterRecord, requester: Requester): Promise<boolean> {
  const trigger = dueTrigger(record);
  if (!trigger) return false;
  const at = trigger.at.toISOString();
  const reason = `The schedule asked for it at ${at}.`;
  try {
    await startUnlessChanged(record, requester, {
      kind: trigger.action,
      options: {},
      reason,
      marks: { scheduledUpTo: at },
    });
    return true;
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    log.warn(`The scheduled ${trigger.action} has to wait: ${error.message}`, { cluster: record.name });
    return false;
  }
}
