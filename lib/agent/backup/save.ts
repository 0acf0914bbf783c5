import { createReadStream, createWriteStream } from 'node:fs';
import { stat } from 'node:fs/promises';
import { buffer } from 'node:stream/consumers';
import { pipeline } from 'node:stream/promises';
import { createGzip } from 'node:zlib';
import type { AgentContext } from '../base/context';
import { runProgram } from '../base/program';
import { Etcd, type ServerState } from '../etcd/client';
import { takeTurn } from '../etcd/database-lock';
import { volumeGeneration } from '../etcd/volume';
import type { Snapshot } from './machine';
import { fileSha256, LONG_SECONDS, withScratch } from './scratch';

const DIGEST_BYTES = 32;
const WAIT_FOR_TURN_SECONDS = 300;

/** Saves a snapshot of this member's etcd in a scratch folder, which lasts until `use` ends. */
export function withSnapshot<T>(agent: AgentContext, use: (snapshot: Snapshot) => Promise<T>): Promise<T> {
  return withScratch(agent, 'snapshot', async (folder) => {
    const database = agent.files.path(`${folder}/snapshot.db`);
    return use(await saveVerified(agent, database, `${database}.gz`));
  });
}

/** It goes ahead even without its turn: that can cost a member a pause, and waiting could cost the backup. */
async function saveInTurn(
  agent: AgentContext,
  etcd: Etcd,
  database: string,
): Promise<Pick<Snapshot, 'takenAt' | 'savedAt' | 'generation'> & { server: ServerState }> {
  const turn = await takeTurn(agent, WAIT_FOR_TURN_SECONDS).catch(() => undefined);
  try {
    const [generation, server] = [await volumeGeneration(agent), await etcd.state()];
    const takenAt = new Date();
    await etcd.ctl(['snapshot', 'save', database], { timeoutSeconds: LONG_SECONDS });
    const savedAt = new Date();
    const isOfOne = generation === (await volumeGeneration(agent));
    return { takenAt, savedAt, generation: isOfOne ? generation : undefined, server };
  } finally {
    await turn?.end();
  }
}

async function saveVerified(agent: AgentContext, database: string, archive: string): Promise<Snapshot> {
  const etcd = new Etcd(agent);
  // First, because it gives up on a stopped etcd, where `snapshot save` would wait.
  await etcd.ctl(['endpoint', 'status']);
  const { server, ...when } = await saveInTurn(agent, etcd, database);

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
    etcdVersion: server.version,
    dataBytes: server.space.inUseBytes,
    alarms: [...new Set(server.alarms.map(({ type }) => type))],
  };
  return { ...when, facts, open: () => createReadStream(archive) };
}
