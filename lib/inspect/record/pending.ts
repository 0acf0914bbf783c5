// What an operation that was cancelled, or failed, has left for a later one. Pure.

import { type ClusterRecord, isPassing, type ValidationFailure } from '../../store/table/records';
import { isRestorePending } from './restore';
import { openRotation, rotationLeft } from './rotation';

function restoreLeft(record: ClusterRecord): string | undefined {
  if (record.stoppedForRestore) {
    return 'a restore ended while it stopped the members, and restored nothing; a repair, or `slipway apply`, brings them back with their data';
  }
  if (!isRestorePending(record)) return undefined;
  const { backupId, replay } = record.restoreFrom ?? {};
  const restore = replay ? `the restore to ${replay.at}` : `the restore of ${backupId}`;
  const finish = `\`slipway apply\` finishes it, which drops what was written after that ${replay ? 'time' : 'backup'}`;
  // Only a restore that did not stop the members first has stored its backup's id there.
  if (record.lifecycle.restore?.backupId === undefined) return `${restore} is past its point of no return; ${finish}`;
  return `${restore} has not finished; while all the old members serve, the next sweep or apply undoes it, and once none does, ${finish}`;
}

/** Nothing while an operation is at work on it. */
export function pendingOf(record: ClusterRecord): ValidationFailure[] {
  const { name, phase, doomed, changedBy } = record;
  if (isPassing(phase) || phase === 'deleted') return [];
  const left = (what: string, message: string): ValidationFailure[] => [{ kind: 'Pending', name: what, message }];
  if (doomed) return left('delete', `the delete has not finished; \`slipway delete ${name} --yes\` goes on with it`);
  const restore = restoreLeft(record);
  if (restore) return left('restore', restore);
  if (phase !== 'failed') return [];
  if (changedBy?.kind === 'stop') {
    const ways = `\`slipway stop ${name} --yes\` goes on with it, and \`slipway start ${name}\` brings the cluster back`;
    return left('stop', `the stop has not finished; ${ways}`);
  }
  if (changedBy?.kind === 'start')
    return left('start', `the start has not finished; \`slipway start ${name}\` goes on with it`);
  if (changedBy?.kind === 'rotate') {
    const ended =
      'the rotate stopped with no keys half changed; run it again, or `slipway apply` to leave them as they are';
    return openRotation(record) ? rotationLeft(record) : left('rotate', ended);
  }
  const kind = changedBy?.kind ?? (record.readyAt ? 'last operation' : 'create');
  return left(kind, `the ${kind} has not finished; \`slipway apply\` goes on with it`);
}
