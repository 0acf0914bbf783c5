import { createReadStream, createWriteStream } from 'node:fs';
import type { Readable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import { createGunzip } from 'node:zlib';
import { GetObjectCommand } from '@aws-sdk/client-s3';
import { unless } from '../../aws/errors';
import { keys } from '../../protocol/layout';
import type { BackupManifest } from '../../protocol/reports';
import type { AgentContext } from '../base/context';
import { ProgramError, runProgram } from '../base/program';
import { readManifest } from '../base/stored-backups';
import { initialCluster, peerUrl } from '../etcd/client';
import type { Peer } from '../etcd/records';
import { checkHash, damaged, snapshotMissing } from './damage';
import { fileSha256, LONG_SECONDS, withScratch } from './scratch';

/** More than any client can have seen since the snapshot, so that every watcher lists again. */
const REVISION_BUMP = 1_000_000_000;
/** Where the revision to go on from is given, in case a clock was wrong. */
const SMALLEST_BUMP = 1_000_000;

/** Such an error says nothing about the backup, which a drill must then not condemn. */
export const isMachinesFault = (output: string): boolean =>
  /no space left|out of memory|cannot allocate memory|input\/output error|address already in use/i.test(output);

/** One member of a new cluster, in which it has these `peers`. */
export type NewMember = Peer & { token: string; peers?: Peer[] };

/** Makes `target` a member's data, from a snapshot's file. It appears whole or not at all. */
export async function restoreFile(
  { files, host }: AgentContext,
  database: string,
  target: string,
  member: NewMember,
  bump: number,
): Promise<void> {
  const draft = `${target}.restoring`;
  await files.remove(draft);
  const flags = [
    `--data-dir=${files.path(draft)}`,
    `--name=${member.name}`,
    `--initial-cluster=${initialCluster([member, ...(member.peers ?? [])])}`,
    `--initial-advertise-peer-urls=${peerUrl(member.address)}`,
    `--initial-cluster-token=${member.token}`,
    `--bump-revision=${bump}`,
    '--mark-compacted',
  ];
  await runProgram(host.toolPath('etcdutl'), ['snapshot', 'restore', database, ...flags], {
    timeoutSeconds: LONG_SECONDS,
  });
  await files.move(draft, target);
}

/** The same from a stored backup. `revision` is the one to go on from. */
export async function restoreSnapshot(
  agent: AgentContext,
  backupId: string,
  target: string,
  member: NewMember,
  revision?: number,
): Promise<BackupManifest> {
  const manifest = await readManifest(agent, backupId);
  await withScratch(agent, 'restore', async (folder) => {
    const database = agent.files.path(`${folder}/snapshot.db`);
    await download(agent, manifest, `${database}.gz`);
    await pipeline(createReadStream(`${database}.gz`), createGunzip(), createWriteStream(database));
    const bump = revision ? Math.max(SMALLEST_BUMP, revision - manifest.revision) : REVISION_BUMP;
    await restoreFile(agent, database, target, member, bump).catch((error: unknown) => {
      const refused = error instanceof ProgramError && error.exitCode !== null;
      throw refused && !isMachinesFault(error.message) ? damaged(backupId, error.message) : error;
    });
  });
  return manifest;
}

async function download({ bucket }: AgentContext, manifest: BackupManifest, path: string): Promise<void> {
  const request = new GetObjectCommand({ Bucket: bucket.name, Key: keys.backup(manifest.id, 'snapshot.db.gz') });
  const reply = await unless(bucket.client.send(request), 'NoSuchKey');
  if (!reply?.Body) throw snapshotMissing(manifest);
  await pipeline(reply.Body as Readable, createWriteStream(path), { signal: AbortSignal.timeout(LONG_SECONDS * 1000) });
  checkHash(manifest, await fileSha256(path));
}
