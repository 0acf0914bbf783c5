import { createReadStream, createWriteStream } from 'node:fs';
import { stat } from 'node:fs/promises';
import { buffer } from 'node:stream/consumers';
import { pipeline } from 'node:stream/promises';
import { createGzip } from 'node:zlib';
import type { AgentContext } from '../base/context';
import { runProgram } from '../base/program';
import { Etcd } from '../etcd/client';
import type { Snapshot } from './machine';
import { fileSha256, LONG_SECONDS, withScratch } from './scratch';

const DIGEST_BYTES = 32;

/** Saves a snapshot of this member's etcd in a scratch folder, which lasts until `use` ends. */
export function withSnapshot<T>(agent: AgentContext, use: (snapshot: Snapshot) => Promise<T>): Promise<T> {
  return withScratch(agent, 'snapshot', async (folder) => {
    const database = agent.files.path(`${folder}/snapshot.db`);
    return use(await saveVerified(agent, database, `${database}.gz`));
  });
}

async function saveVerified(agent: AgentContext, database: string, archive: string): Promise<Snapshot> {
  const etcd = new Etcd(agent);
  // First, because it gives up on a stopped etcd, where `snapshot save` would wait.
  const [server] = JSON.parse(await etcd.ctl(['endpoint', 'status', '--write-out=json'])) as {
    Status: { version: string };
  }[];
  const takenAt = new Date();
  await etcd.ctl(['snapshot', 'save', database], { timeoutSeconds: LONG_SECONDS });

  // etcd ends a snapshot with the hash of the rest. `snapshot status` then checks the database's structure.
  const end = (await stat(database)).size - DIGEST_BYTES;
  const digest = await buffer(createReadStream(database, { start: end }));
  if (digest.toString('hex') !== (await fileSha256(database, end - 1))) {
    throw new Error('The snapshot does not match the hash that etcd gave it.');
  }
  const status = await runProgram(
    agent.host.toolPath('etcdutl'),
    ['snapshot', 'status', database, '--write-out=json'],
    {
      timeoutSeconds: LONG_SECONDS,
    },
  );
  const { revision, totalKey } = JSON.parse(status) as { revision: number; totalKey: number };
  await pipeline(createReadStream(database), createGzip(), createWriteStream(archive));

  const facts = {
    bytes: (await stat(archive)).size,
    sha256: await fileSha256(archive),
    revision,
    totalKeys: totalKey,
    etcdVersion: server?.Status.version ?? '',
  };
  return { takenAt, facts, open: () => createReadStream(archive) };
}
