import { randomBytes } from 'node:crypto';
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { readFile, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import { changesSince } from '../../lib/agent/backup/changes';
import { applyChanges, REPLAY_FLAGS } from '../../lib/agent/backup/replay';
import type { Etcd } from '../../lib/agent/etcd/client';
import { type Change, type Piece, pieceOf } from '../../lib/protocol/changes';
import { MIB } from '../../lib/protocol/etcd-space';
import type { Pki } from '../../lib/protocol/machine-config';
import { Bucket } from '../../lib/store/bucket/bucket';
import { packPiece } from '../../lib/store/bucket/pieces';
import { withLoneEtcd } from '../../local-cloud/tools/lone-etcd';
import { median, type Part, round, secondsText, times } from '../harness/part';

const [FEW, MANY] = [10_000, 100_000];
const KEYS = 5_000;
const VALUE_BYTES = 1024;
const CHANGES_A_PIECE = 1_000;
const RUNS = 3;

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

/** Gives the most anonymous memory that etcd was seen to hold. Its database is a file that the kernel may drop. */
function withEtcd(work: (etcd: Etcd) => Promise<unknown>): Promise<number> {
  return withLoneEtcd(async (etcd, pid) => {
    let kilobytes = 0;
    const sampler = setInterval(() => {
      const status = readFileSync(`/proc/${pid}/status`, 'utf8');
      kilobytes = Math.max(kilobytes, Number(/RssAnon:\s+(\d+)/.exec(status)?.[1]));
    }, 50);
    await work(etcd).finally(() => clearInterval(sampler));
    return round(kilobytes / 1024);
  }, REPLAY_FLAGS);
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

async function measure(pieces: Piece[], count: number): Promise<Replayed> {
  const changes = (): AsyncGenerator<Change> =>
    changesSince(new FolderBucket(''), { id: '', revision: 0 }, pieces, count);
  const seconds: number[] = [];
  const etcdMegabytes: number[] = [];
  for (let run = 0; run < RUNS; run++) {
    const peak = await withEtcd(async (etcd) => {
      const began = performance.now();
      if ((await applyChanges(etcd, changes())) !== count) throw new Error('Some changes were not replayed.');
      seconds.push((performance.now() - began) / 1000);
    });
    etcdMegabytes.push(peak);
  }
  const weights: number[] = [];
  const weighing = weighed(changes(), (bytes) => weights.push(bytes));
  await withEtcd((etcd) => applyChanges(etcd, weighing));
  const agentMegabytes = round(Math.max(...weights) / MIB);
  return { changes: count, seconds: round(median(seconds), 2), agentMegabytes, etcdMegabytes: median(etcdMegabytes) };
}

export const replay: Part = async () => async () => {
  const folder = mkdtempSync(join(tmpdir(), 'slipway-bench-'));
  try {
    const pieces = await writePieces(folder);
    const [few, many] = [await measure(pieces, FEW), await measure(pieces, MANY)];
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
