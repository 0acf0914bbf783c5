import { log } from '../../log';
import { keys } from '../../protocol/layout';
import type { LeaseMark } from '../../protocol/machine-config';
import { stackSettings } from '../../stack-settings';
import { Bucket } from '../../store/bucket/bucket';
import { currentExecution } from '../../store/table/executions';
import type { OperationRecord } from '../../store/table/records';
import { kindOf } from '../kinds';

/**
 * Tells the members that an operation has ended, by the number of the next one. A drain would otherwise go on until its
 * deadline, and with `--force` delete pods then. And the members may now defragment by themselves again.
 */
export async function callOffCommands(operation: OperationRecord, succeeded: boolean): Promise<void> {
  const { clusterId, committed, lease, phaseBefore } = operation;
  const { workflow } = currentExecution(operation);
  const hasChanged = workflow === 'apply' && committed && (succeeded || phaseBefore !== undefined);
  // An auto repair commands a member before it commits, and nobody may be there to follow it with another operation.
  if (!hasChanged && workflow !== 'restore' && workflow !== 'stop' && !kindOf(operation).work.repairsMachine) return;
  const mark: LeaseMark = { number: lease + 1 };
  await new Bucket(stackSettings().bucket)
    .writeJson(keys.lease(clusterId), mark)
    .catch((cause: unknown) => log.warn('The commands were not called off', { cause }));
}
