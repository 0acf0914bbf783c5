import type { Stage, TaskContext } from '../engine/task';
import { readStatuses } from '../inspect/machines/reports';
import { backupFailures } from '../inspect/validation/upkeep';
import type { Memo, Outcome } from '../resources/shared/resource';
import { done } from '../resources/shared/resource';
import { runCommand, runCommandPermissions } from './shared/command';
import { BOOT_LIMITS } from './shared/limits';

async function firstSnapshot(context: TaskContext<Memo & { needed?: boolean }>): Promise<Outcome> {
  const { work, memo, record } = context;
  if (memo.needed === undefined) {
    const [status] = work.endsWithSnapshot ? [] : await readStatuses(context);
    // Among a member's problems is a scheduled backup that failed, which only one that works clears.
    memo.needed = !status || status.problems.length > 0 || backupFailures(record, status).length > 0;
  }
  return memo.needed ? runCommand(context, 'snapshot', () => ({}), 'a snapshot of etcd to be stored') : done;
}

export const firstEtcdSnapshot: Stage = {
  ...BOOT_LIMITS,
  name: 'First etcd snapshot',
  tasks: ({ cluster }) =>
    cluster.spec.backup.enabled ? [{ key: 'first-snapshot', label: 'First etcd snapshot', poll: firstSnapshot }] : [],
  permissions: runCommandPermissions,
};
