// The span of times that `get` shows as restorable.

import { agentCan } from '../../protocol/agent-features';
import type { ClusterSpec } from '../../spec/schema';
import { seconds } from '../../spec/values/durations';
import type { BackupFolder } from '../../store/bucket/backup-damage';
import type { ClusterRecord } from '../../store/table/records';
import { ownPlace } from './place';
import type { Reach } from './reach';
import { endOf, type History, newestReach, openBackup, readHistory, takenAt, withPositionsAfter } from './reach';

/** By then a piece or a status has told of the time before a backup. */
const CATCH_UP_MS = 90_000;

/** When the oldest backup that was taken with the stream on had been saved. Those before it may be many, so it halves. */
async function firstStreamed({ place }: History, oldestFirst: BackupFolder[]): Promise<number | undefined> {
  let found: number | undefined;
  for (let [low, high, index] = [0, oldestFirst.length - 1, 0]; low <= high; index = Math.floor((low + high) / 2)) {
    const chain = (await openBackup(place, oldestFirst[index] as BackupFolder))?.manifest.chain;
    if (chain?.streamed) [found, high] = [Date.parse(chain.savedAt), index - 1];
    else low = index + 1;
  }
  return found;
}

/** The backup that a cluster was restored from is kept for as long as that is so, but its changes are not. */
function withChanges({ sound }: History, { backup }: ClusterSpec, restoredFrom?: string): BackupFolder[] {
  const isHeld = (each: BackupFolder): boolean =>
    each.id === restoredFrom && Date.now() - takenAt(each) > seconds(backup.keep) * 1000;
  return sound.filter((each, index) => index === 0 || !isHeld(each)).reverse();
}

/** A new backup is ahead of the stream for a moment, and the times just before it cannot be restored until that is there. */
async function endOfSpan(history: History, newest: Reach): Promise<number> {
  const { manifest } = newest.base;
  if (newest.from <= newest.until || Date.now() - takenAt(manifest) > CATCH_UP_MS) return endOf(newest);
  const earlier = history.sound.filter((backup) => takenAt(backup) < takenAt(manifest));
  const known = await withPositionsAfter(history, takenAt(manifest) - 1);
  const before = await newestReach({ ...known, sound: earlier });
  const leadsOn =
    before?.chain.generation === newest.chain.generation && before.base.manifest.chain?.streamed && !before.isCutShort;
  return leadsOn ? endOfSpan(known, before) : endOf(newest);
}

/** Nothing if no changes are streamed. It may have gaps, as around a restore. */
export async function restorableSpan(record: ClusterRecord): Promise<{ from: string; to: string } | undefined> {
  const { id, spec, restoreFrom } = record;
  if (!spec.backup.enabled || !spec.backup.continuous || !agentCan(record, 'stream')) return undefined;
  const history = await readHistory(ownPlace(id));
  const [reach, first] = await Promise.all([
    newestReach(history),
    firstStreamed(history, withChanges(history, spec, restoreFrom?.backupId)),
  ]);
  if (!reach || first === undefined) return undefined;
  const to = await endOfSpan(history, reach);
  return { from: new Date(Math.min(first, to)).toISOString(), to: new Date(to).toISOString() };
}
