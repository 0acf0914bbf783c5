// Replaying changes into a real etcd: ten times as many must take about ten times as long, and no more memory.
import { spawn } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { readFile, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import { changesSince } from '../../lib/agent/backup/changes';
import { applyChanges, REPLAY_FLAGS } from '../../lib/agent/backup/replay';
import { freePorts } from '../../lib/agent/backup/scratch-etcd';
import type { AgentContext } from '../../lib/agent/base/context';
import { Files } from '../../lib/agent/base/files';
import { CLIENT_FILES, Etcd } from '../../lib/agent/etcd/client';
import { newAuthority, newServerCertificate } from '../../lib/pki/certificates';
import { type Change, type Piece, pieceOf } from '../../lib/protocol/changes';
import { MIB } from '../../lib/protocol/etcd-space';
import type { Pki } from '../../lib/protocol/machine-config';
import { Bucket } from '../../lib/store/bucket/bucket';
import { packPiece } from '../../lib/store/bucket/pieces';
import { ensureEtcd } from '../../local-cloud/tools';
import { median, type Part, round, secondsText, times } from '../harness/part';

const [FEW, MANY] = [10_000, 100_000];
const KEYS = 5_000;
const VALUE_BYTES = 1024;
const CHANGES_A_PIECE = 1_000;
const RUNS = 3;
const LOOPBACK = '127.0.0.1';

/** Its keys are paths. */
class FolderBucket extends Bucket {
  override async read(key: string): Promise<{ body: Buffer; etag: string }> {
    return { body: await readFile(key), etag: '' };
  }
}

/** Every tenth change is a deletion. */
async function writePieces(folder: string): Promise<Piece[]> {
  const pieces: Piece[] = [];
  for (let after = 0; after < MANY; after += CHANGES_A_PIECE) {
    const revisions = Array.from({ length: CHANGES_A_PIECE }, (_, index) => {
      const revision = after + index + 1;
      const value = revision % 10 ? randomBytes(VALUE_BYTES).toString('base64') : undefined;
      return { revision, at: revision, changes: [{ key: btoa(`/registry/pods/a/${revision % (KEYS + 1)}`), value }] };
    });
    const stretch = { generation: 1, after, through: after + CHANGES_A_PIECE };
    const body = { formatVersion: 1 as const, ...stretch, pki: {} as Pki, revisions };
    const { name, stored } = await packPiece(body, { until: stretch.through, minor: '1.34' });
    await writeFile(join(folder, name), stored);
    pieces.push(pieceOf(join(folder, name)) as Piece);
  }
  return pieces;
}

/** As much of a member as etcd's client needs. */
async function memberIn(folder: string): Promise<AgentContext> {
  const [files, tools, authority] = [new Files(folder), await ensureEtcd(), await newAuthority('bench')];
  const { certificate, key } = await newServerCertificate(authority, [LOOPBACK], 3600);
  await files.write(CLIENT_FILES.ca, authority.certificate);
  await files.write(CLIENT_FILES.cert, certificate);
  await files.write(CLIENT_FILES.key, key);
  return { files, host: { toolPath: (tool: string) => join(tools, tool) } } as AgentContext;
}

/** Gives the most anonymous memory that etcd was seen to hold. Its database is a file that the kernel may drop. */
async function withEtcd(agent: AgentContext, work: (etcd: Etcd) => Promise<void>): Promise<number> {
  const { files, host } = agent;
  const [port, peerPort] = await freePorts(2);
  await files.remove('/data');
  const url = `https://${LOOPBACK}:${port}`;
  const flags = [
    `--data-dir=${files.path('/data')}`,
    `--listen-client-urls=${url}`,
    `--advertise-client-urls=${url}`,
    `--listen-peer-urls=http://${LOOPBACK}:${peerPort}`,
    `--cert-file=${files.path(CLIENT_FILES.cert)}`,
    `--key-file=${files.path(CLIENT_FILES.key)}`,
    ...REPLAY_FLAGS,
  ];
  const server = spawn(host.toolPath('etcd'), flags, { stdio: 'ignore' });
  const closed = once(server, 'close');
  let kilobytes = 0;
  try {
    const etcd = new Etcd(agent, LOOPBACK, port);
    while (!(await etcd.hasQuorum()) && server.exitCode === null) await delay(100);
    const sampler = setInterval(() => {
      const status = readFileSync(`/proc/${server.pid}/status`, 'utf8');
      kilobytes = Math.max(kilobytes, Number(/RssAnon:\s+(\d+)/.exec(status)?.[1]));
    }, 50);
    await work(etcd).finally(() => clearInterval(sampler));
    return round(kilobytes / 1024);
  } finally {
    server.kill('SIGKILL');
    await closed;
  }
}

/** What the process holds once its garbage is collected, at every thousandth change. */
async function* weighed(changes: AsyncIterable<Change>, note: (bytes: number) => void): AsyncGenerator<Change> {
  setFlagsFromString('--expose-gc');
  const collect: () => void = runInNewContext('gc');
  let count = 0;
  for await (const change of changes) {
    if (++count % CHANGES_A_PIECE === 0) {
      collect();
      const { heapUsed, external } = process.memoryUsage();
      note(heapUsed + external);
    }
    yield change;
  }
}

interface Replayed {
  changes: number;
  seconds: number;
  agentMegabytes: number;
  etcdMegabytes: number;
}

async function measure(agent: AgentContext, pieces: Piece[], count: number): Promise<Replayed> {
  const changes = (): AsyncGenerator<Change> =>
    changesSince(new FolderBucket(''), { id: '', revision: 0 }, pieces, count);
  const seconds: number[] = [];
  const etcdMegabytes: number[] = [];
  for (let run = 0; run < RUNS; run++) {
    const peak = await withEtcd(agent, async (etcd) => {
      const began = performance.now();
      if ((await applyChanges(etcd, changes())) !== count) throw new Error('Some changes were not replayed.');
      seconds.push((performance.now() - began) / 1000);
    });
    etcdMegabytes.push(peak);
  }
  const weights: number[] = [];
  await withEtcd(
    agent,
    async (etcd) =>
      void (await applyChanges(
        etcd,
        weighed(changes(), (bytes) => weights.push(bytes)),
      )),
  );
  const agentMegabytes = round(Math.max(...weights) / MIB);
  return { changes: count, seconds: round(median(seconds), 2), agentMegabytes, etcdMegabytes: median(etcdMegabytes) };
}

export const replay: Part = async () => async () => {
  const folder = mkdtempSync(join(tmpdir(), 'slipway-bench-'));
  try {
    const [agent, pieces] = [await memberIn(folder), await writePieces(folder)];
    const [few, many] = [await measure(agent, pieces, FEW), await measure(agent, pieces, MANY)];
    const ratio = many.seconds / few.seconds;
    const rows = [
      {
        measure: `Replay of ${MANY} changes against ${FEW}, on real etcd`,
        result: `${secondsText(many.seconds)} against ${secondsText(few.seconds)}: ${times(ratio)}`,
        target: `at most ${times(12)}`,
        met: ratio <= 12,
      },
      {
        measure: 'Memory of those replays',
        result: `${many.agentMegabytes} MB against ${few.agentMegabytes} MB; their etcd ${many.etcdMegabytes} MB against ${few.etcdMegabytes} MB`,
      },
    ];
    return { figures: { replay: { few, many } }, rows };
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
};
