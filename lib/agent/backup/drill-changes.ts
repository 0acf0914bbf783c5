// The second half of a drill: the changes since the backup are replayed, and the result must be what the live etcd holds.
import { setTimeout as delay } from 'node:timers/promises';
import { few } from '../../phrases';
import { type Chain, PIECE_SECONDS } from '../../protocol/changes';
import type { BackupManifest, DrillReport } from '../../protocol/reports';
import { chainFrom } from '../../store/bucket/pieces';
import { NotReady } from '../base/errors';
import { readSettings } from '../base/stored';
import { ownPieces, readManifest } from '../base/stored-backups';
import { changesDamaged, changesSince } from './changes';
import type { BackupMachine, Fingerprints, LiveRead } from './machine';

/** By then a change is in the bucket, even if the first member does not store it. */
const STORED_WITHIN_MS = 3 * PIECE_SECONDS * 1000;

async function wholeChain(machine: BackupMachine, manifest: BackupManifest): Promise<Chain> {
  const chain = await chainFrom(ownPieces(machine), manifest);
  if (chain.pastGap()) throw changesDamaged(manifest, `those after revision ${chain.through} are missing`);
  return chain;
}

/** At the chain's end. Where etcd has compacted that, at its newest revision, once the stream has had time to reach it. */
async function chainAndLive(machine: BackupMachine, manifest: BackupManifest): Promise<[Chain, LiveRead]> {
  const chain = await wholeChain(machine, manifest);
  const atEnd = await machine.readLive(chain.through);
  if (atEnd) return [chain, atEnd];
  const newest = await machine.readLive();
  if (!newest) throw new NotReady('etcd was compacted while it was being read');
  await delay(STORED_WITHIN_MS);
  return [await wholeChain(machine, manifest), newest];
}

function differingKeys(live: Fingerprints, replayed: Fingerprints): string[] {
  return [...new Set([...live.keys(), ...replayed.keys()])].filter((key) => live.get(key) !== replayed.get(key));
}

/** Nothing if no stream leads on from this backup. */
export async function drillChanges(machine: BackupMachine, backupId: string): Promise<DrillReport['replayed']> {
  const [manifest, { backup, generation }] = await Promise.all([
    readManifest(machine, backupId),
    readSettings(machine),
  ]);
  if (!backup?.continuous || manifest.chain?.generation !== generation || !manifest.chain.streamed) return undefined;
  if (!(await machine.isCurrent(generation))) throw new NotReady("this member's etcd has no majority");

  const [chain, { revision, fingerprints: live }] = await chainAndLive(machine, manifest);
  const changes = changesSince(machine.bucket, manifest, chain.pieces, Math.min(chain.through, revision));
  const { count, fingerprints } = await machine.readReplayed(backupId, changes);
  const differing = differingKeys(live, fingerprints);
  if (differing.length === 0) return { changes: count, revision, keysCompared: live.size };
  throw changesDamaged(manifest, `at revision ${revision} the result differs from the live etcd in ${few(differing)}`);
}
