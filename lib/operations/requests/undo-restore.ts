import { Refusal } from '../../failure';
import { afterUndo } from '../../inspect/machines/unfinished-restore';
import { getCluster } from '../../store/table/clusters';
import type { Caller, ClusterRecord } from '../../store/table/records';
import { beginOperation } from '../lifecycle/start';

async function canBeUndone(record: ClusterRecord): Promise<boolean> {
  if (record.leaseHolder || record.doomed) return false;
  return record.stoppedForRestore === true || (await afterUndo(record)).generation < record.generation;
}

/** Starts the repair that takes back a restore which ended before its point of no return, if there is one. */
export async function undoRestore(name: string, caller: Caller): Promise<boolean> {
  const record = await getCluster(name);
  if (!record || !(await canBeUndone(record))) return false;
  try {
    await beginOperation(name, 'undo', { caller, starter: 'slipway' }, async (now) => {
      // Any other operation that came first takes it back, or restores again.
      if (now?.leaseNumber !== record.leaseNumber) throw new Refusal(409, 'Changed', `${name} has changed.`, '');
      return { kind: 'repair', options: {}, cluster: now };
    });
    return true;
  } catch (error) {
    if (error instanceof Refusal) return false;
    throw error;
  }
}
