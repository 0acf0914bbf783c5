// The steps that give an etcd its space back. They serve the live cluster, a restored one and a drill's alike.
import { statfs } from 'node:fs/promises';
import { setTimeout as delay } from 'node:timers/promises';
import { Failure, messageOf } from '../../failure';
import { type DefragReport, hasAlarm, inMiB, isNearlyFull, raiseQuota, type Space } from '../../protocol/etcd-space';
import type { Etcd, ServerState } from './client';

/** For a database of several gigabytes. */
const LONG_SECONDS = 1800;
const RETURN_SECONDS = 120;
/** Outside `/registry`, which is the API server's. */
const PROBE_KEY = 'slipway-write-probe';

export interface Server {
  name: string;
  etcd: Pick<Etcd, 'ctl' | 'state' | 'hasQuorum' | 'disarmNoSpace'>;
}

export interface DefragOptions {
  /** Drops the history first. The API server does that every five minutes, but only while etcd takes writes. */
  compact: boolean;
  /** Throws to stop before this server. */
  beforeEach?(server: Server, state: ServerState): Promise<void>;
}

export const statesOf = (servers: Server[]): Promise<ServerState[]> =>
  Promise.all(servers.map(({ etcd }) => etcd.state()));

function slowly({ etcd }: Server, ...args: string[]): Promise<string> {
  return etcd.ctl([...args, `--command-timeout=${LONG_SECONDS}s`], { timeoutSeconds: LONG_SECONDS });
}

/** A compaction is the whole cluster's, but only the server that is asked waits for its own, even for an earlier one. */
export async function compactOn(server: Server, revision: number): Promise<void> {
  await slowly(server, 'compact', String(revision), '--physical').catch((error: unknown) => {
    if (!messageOf(error).includes('required revision has been compacted')) throw error;
  });
}

async function defragmentOne(server: Server, compactTo?: number): Promise<void> {
  try {
    if (compactTo !== undefined) await compactOn(server, compactTo);
    await slowly(server, 'defrag');
    const deadline = Date.now() + RETURN_SECONDS * 1000;
    while (!(await server.etcd.hasQuorum())) {
      if (Date.now() > deadline) throw new Error(`it did not serve again within ${RETURN_SECONDS} s`);
      await delay(500);
    }
  } catch (cause) {
    const message = `${server.name} could not be defragmented, and no further member was tried: ${messageOf(cause)}`;
    throw new Failure('DefragFailed', message, "Run `slipway diagnose` for etcd's log.", { cause });
  }
}

/** One at a time, the leader last, and none after a failure. */
export async function defragmentInTurn(servers: Server[], options: DefragOptions): Promise<DefragReport['members']> {
  const report: DefragReport['members'] = [];
  let compactTo: number | undefined;
  for (let left = servers; left.length > 0; ) {
    // Asked anew each time, because the lead may move.
    const states = await statesOf(left);
    const next = Math.max(
      0,
      states.findIndex(({ leader }) => !leader),
    );
    const [server, state] = [left[next] as Server, states[next] as ServerState];
    await options.beforeEach?.(server, state);
    if (options.compact) compactTo ??= Math.max(...states.map(({ revision }) => revision));
    await defragmentOne(server, compactTo);
    const afterBytes = (await server.etcd.state()).space.sizeBytes;
    report.push({ name: server.name, leader: state.leader, beforeBytes: state.space.sizeBytes, afterBytes });
    left = left.filter((each) => each !== server);
  }
  return report;
}

/** Defragmenting writes a second file beside the first, and some releases of etcd exit when the disk fills. */
export async function requireDiskFor(folder: string, { inUseBytes }: Space): Promise<void> {
  const { bavail, bsize } = await statfs(folder);
  if (bavail * bsize > 1.1 * inUseBytes) return;
  const message = `The etcd volume has ${inMiB(bavail * bsize)} free, and defragmenting needs ${inMiB(1.1 * inUseBytes)}.`;
  throw new Failure('DefragFailed', message, 'Raise `controlPlane.etcdVolume.size`.');
}

/** Each server checks its own quota, so each is asked. */
export async function proveWrites(servers: Server[]): Promise<void> {
  for (const { etcd } of servers) {
    await etcd.ctl(['put', PROBE_KEY, new Date().toISOString()]);
    await etcd.ctl(['del', PROBE_KEY]);
  }
}

export function doesNotFit(whose: string, { sizeBytes, quotaBytes }: Space, then: string): Failure {
  return new Failure(
    'EtcdFull',
    `${whose} takes ${inMiB(sizeBytes)} even when compacted and defragmented, which leaves no room in the quota of ${inMiB(quotaBytes)}.`,
    `Raise ${raiseQuota(sizeBytes)} ${then}`,
  );
}

export const needsShrinking = ({ space, alarms }: ServerState): boolean =>
  hasAlarm(alarms, 'NOSPACE') || isNearlyFull(space);

/**
 * A snapshot keeps its history, its free pages and its alarms. This sheds them where they would be in the way, and
 * gives the space that is left, or nothing if the database was far from full. For an etcd that has no clients.
 */
export async function shrinkRestored(etcd: Server['etcd']): Promise<Space | undefined> {
  if (!needsShrinking(await etcd.state())) return undefined;
  await defragmentInTurn([{ name: 'The restored etcd', etcd }], { compact: true });
  await etcd.disarmNoSpace();
  return (await etcd.state()).space;
}
