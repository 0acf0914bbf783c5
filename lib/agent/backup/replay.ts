// Replays changes onto their backup, in a scratch etcd.
import type { Change } from '../../protocol/changes';
import { MIB } from '../../protocol/etcd-space';
import type { Replay, RestoreSource } from '../../protocol/machine-config';
import { listPieces } from '../../store/bucket/pieces';
import type { AgentContext } from '../base/context';
import { readManifest } from '../base/stored-backups';
import type { Etcd } from '../etcd/client';
import { wantedQuotaBytes } from '../etcd/quota';
import { compactOn, defragmentInTurn, shrinkRestored } from '../etcd/reclaim';
import { BATCH, changesSince, inBatches } from './changes';
import { type NewMember, restoreFile } from './restore';
import { LONG_SECONDS, withScratch } from './scratch';
import { type ScratchEtcd, withScratchEtcd } from './scratch-etcd';

/** etcd keeps every earlier value, and its place in memory, until it is compacted. */
const COMPACT_AFTER = { changes: 20_000, bytes: 64 * MIB };
/** Beyond the cluster's own quota, for the history that a replay makes. */
const SPARE_BYTES = 2048 * MIB;
/** A request holds a batch, and a last value of any size that etcd is advised to take. */
export const REPLAY_FLAGS = [`--max-txn-ops=${BATCH.changes}`, `--max-request-bytes=${16 * MIB}`];

/** Gives the number of changes. */
export function applyChanges(etcd: Etcd, changes: AsyncIterable<Change>): Promise<number> {
  let history = { changes: 0, bytes: 0 };
  return inBatches(changes, async (batch, bytes) => {
    const revision = await etcd.apply(batch);
    history = { changes: history.changes + batch.length, bytes: history.bytes + bytes };
    if (history.changes < COMPACT_AFTER.changes && history.bytes < COMPACT_AFTER.bytes) return;
    await compactOn({ name: 'scratch', etcd }, revision);
    history = { changes: 0, bytes: 0 };
  });
}

/** The etcd lasts until `work` ends. */
export async function withReplayed<T>(
  agent: AgentContext,
  scratch: Omit<ScratchEtcd, 'flags'>,
  changes: AsyncIterable<Change>,
  work: (etcd: Etcd, count: number) => Promise<T>,
): Promise<T> {
  const flags = [`--quota-backend-bytes=${(await wantedQuotaBytes(agent)) + SPARE_BYTES}`, ...REPLAY_FLAGS];
  return withScratchEtcd(agent, { ...scratch, flags }, async (etcd) => {
    await shrinkRestored(etcd);
    return work(etcd, await applyChanges(etcd, changes));
  });
}

/** Makes `target` the data of a new cluster's only member. No two replays would give the same revisions. */
export function restoreMoment(
  agent: AgentContext,
  { backupId, revision, replay }: RestoreSource & { replay: Replay },
  target: string,
  member: NewMember,
): Promise<void> {
  const { bucket, files } = agent;
  return withScratch(agent, 'replay', async (folder) => {
    const pieces = listPieces({ bucket, folder: replay.folder });
    const changes = changesSince(bucket, await readManifest(agent, backupId), pieces, replay.revision);
    const database = files.path(`${folder}/replayed.db`);
    await withReplayed(agent, { backupId, folder, revision }, changes, async (etcd, count) => {
      agent.log(`Replayed ${count} changes onto backup ${backupId}, up to ${replay.at}.`);
      await defragmentInTurn([{ name: 'The replayed etcd', etcd }], { compact: true });
      await etcd.ctl(['snapshot', 'save', database], { timeoutSeconds: LONG_SECONDS });
    });
    await files.remove(`${folder}/data`);
    // The scratch etcd began above every earlier revision.
    await restoreFile(agent, database, target, member, 1);
  });
}
