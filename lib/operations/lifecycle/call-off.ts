import { log } from '../../log';
import { keys } from '../../protocol/layout';
import type { LeaseMark } from '../../protocol/machine-config';
import { stackSettings } from '../../stack-settings';
import { Bucket } from '../../store/bucket/bucket';
import { currentExecution } from '../../store/table/executions';
import type { OperationRecord } from '../../store/table/records';

/**
 * Tells the members that a change has ended unfinished, by the mark that the next operation would write. A drain would
 * otherwise go on until its deadline, and with `--force` delete pods then.
 */
export async function callOffCommands(operation: OperationRecord): Promise<void> {
  const { clusterId, committed, lease, phaseBefore } = operation;
  if (!committed || phaseBefore === undefined || currentExecution(operation).workflow !== 'apply') return;
  const mark: LeaseMark = { number: lease + 1 };
  await new Bucket(stackSettings().bucket)
    .writeJson(keys.lease(clusterId), mark)
    .catch((cause: unknown) => log.warn('The commands were not called off', { cause }));
}
