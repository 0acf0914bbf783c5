import type { Stage, TaskContext } from '../engine/task';
import { readStatuses } from '../inspect/machines/reports';
import { backupFailures } from '../inspect/validation/upkeep';
import { few } from '../phrases';
import { keys } from '../protocol/layout';
import { onObjects } from '../resources/identity/permissions';
import type { Memo, Outcome } from '../resources/shared/resource';
import { done, pending } from '../resources/shared/resource';
import { type Damage, findDamage, settleDamage } from '../store/bucket/backup-damage';
import { runCommand, runCommandPermissions } from './shared/command';
import { BOOT_LIMITS } from './shared/limits';

interface SnapshotMemo extends Memo {
  needed?: boolean;
  /** A listed backup would not restore. */
  damaged?: boolean;
}

async function openDamage({ bucket, cluster }: TaskContext): Promise<Damage[]> {
  return (await findDamage(bucket, cluster.id)).filter(({ writtenOff }) => !writtenOff);
}

/** One in a poll, since each may mean reading a snapshot. A newer agent has done this with its snapshot. */
async function settleNext(context: TaskContext): Promise<Outcome> {
  const { bucket, cluster } = context;
  const [damage, ...others] = await openDamage(context);
  if (damage) context.note(await settleDamage(bucket, { clusterId: cluster.id, keyArn: cluster.stack.keyArn }, damage));
  return others.length > 0 ? pending(`${others.length} more damaged backups to be checked`, 1) : done;
}

async function firstSnapshot(context: TaskContext<SnapshotMemo>): Promise<Outcome> {
  const { work, memo, record } = context;
  if (memo.needed === undefined) {
    const [status] = work.endsWithSnapshot ? [] : await readStatuses(context);
    const damage = record.readyAt ? await openDamage(context) : [];
    if (damage.length > 0)
      context.note(
        `Found that ${few(
          damage.map(({ id, what }) => `backup ${id} ${what}`),
          3,
        )}.`,
      );
    memo.damaged = damage.length > 0;
    // Among a member's problems is a scheduled backup that failed, which only one that works clears.
    memo.needed = memo.damaged || !status || status.problems.length > 0 || backupFailures(record, status).length > 0;
  }
  if (memo.needed) {
    const answer = await runCommand(context, 'snapshot', () => ({}), 'a snapshot of etcd to be stored');
    if (answer.status !== 'done') return answer;
    memo.needed = false;
  }
  return memo.damaged ? settleNext(context) : done;
}

export const firstEtcdSnapshot: Stage = {
  ...BOOT_LIMITS,
  name: 'First etcd snapshot',
  tasks: ({ cluster }) =>
    cluster.spec.backup.enabled ? [{ key: 'first-snapshot', label: 'First etcd snapshot', poll: firstSnapshot }] : [],
  permissions: (stack) => [
    ...runCommandPermissions(stack),
    onObjects(stack, 'GetObject', keys.pki('*')),
    onObjects(stack, 'GetObject PutObject', 'backups/*'),
    { actions: ['kms:Decrypt', 'kms:GenerateDataKey'], resources: [stack.keyArn] },
  ],
};
