// Bringing a full etcd back: the `defrag` command, and what a member does about it at its boot and in its upkeep.
import { Failure, messageOf } from '../../failure';
import { type DefragReport, hasAlarm, hasRoom, headroom, type Space } from '../../protocol/etcd-space';
import type { LeaseCheck } from '../base/commands';
import type { AgentContext } from '../base/context';
import { NotReady } from '../base/errors';
import { paths } from '../base/paths';
import { memberName } from '../base/stored';
import { Etcd } from './client';
import { takeTurn } from './database-lock';
import { clearDefragProblem } from './defrag-record';
import {
  defragmentInTurn,
  doesNotFit,
  needsShrinking,
  proveWrites,
  requireDiskFor,
  type Server,
  shrinkRestored,
  statesOf,
} from './reclaim';

const WAIT_FOR_TURN_SECONDS = 90;

/** etcd's members, by whether they serve. One that has no vote yet does not. */
export async function rollCall(agent: AgentContext): Promise<{ serving: Server[]; absent: string[] }> {
  const members = (await new Etcd(agent).members()).map(async ({ name, address, learner }) => {
    const etcd = new Etcd(agent, address);
    return { name: name || address, etcd, serves: !learner && (await etcd.hasQuorum()) };
  });
  const all = await Promise.all(members);
  return {
    serving: all.filter(({ serves }) => serves),
    absent: all.filter(({ serves }) => !serves).map(({ name }) => name),
  };
}

/** Only the own volume can be seen from here, and the others are of the same size. */
export const etcdFolder = ({ files }: AgentContext): string => files.path(paths.etcdMount);

function unfit({ config }: AgentContext, why: string): Failure {
  const hint = `Nothing more was touched. See \`slipway validate ${config.cluster.name}\`.`;
  return new Failure('EtcdUnhealthy', `etcd cannot be defragmented, because ${why}.`, hint);
}

/** Gives whether etcd is full. */
async function requireSound(agent: AgentContext): Promise<boolean> {
  const own = new Etcd(agent);
  const state = await own.state().catch((error: unknown) => {
    // Another member may do better.
    throw new NotReady(`etcd on ${memberName(agent)} does not answer: ${messageOf(error)}`);
  });
  if (hasAlarm(state.alarms, 'CORRUPT')) throw unfit(agent, 'it has raised the alarm CORRUPT');
  if (!(await own.hasQuorum())) throw unfit(agent, `${memberName(agent)} is not part of a majority`);
  return hasAlarm(state.alarms, 'NOSPACE');
}

async function reclaim(agent: AgentContext, mayGoOn: () => Promise<void>): Promise<DefragReport> {
  const wasFull = await requireSound(agent);
  const { serving, absent } = await rollCall(agent);
  const members = await defragmentInTurn(serving, {
    compact: true,
    async beforeEach(_server, { space }) {
      await mayGoOn();
      // With one member away, pausing another may stop the writes. A full etcd has none to stop.
      const away = wasFull ? [] : (await rollCall(agent)).absent;
      if (away.length > 0) throw unfit(agent, `${away.join(' and ')} does not serve`);
      await requireDiskFor(etcdFolder(agent), space);
    },
  });

  const states = await statesOf(serving);
  const tight = states.find(({ space }) => !hasRoom(space));
  if (tight && states.some(({ alarms }) => hasAlarm(alarms, 'NOSPACE'))) {
    const { name } = agent.config.cluster;
    const then = `and run \`slipway apply\`. Or delete objects, which a full etcd allows, and run \`slipway defrag ${name}\` again.`;
    throw doesNotFit("etcd is still full: the cluster's data", tight.space, then);
  }
  await new Etcd(agent).disarmNoSpace();
  await proveWrites(serving).catch((cause: unknown) => {
    const hint = 'Find what writes so much, and run the command again.';
    throw /space exceeded/.test(messageOf(cause))
      ? new Failure('EtcdFull', 'etcd was defragmented, and was full again at once.', hint, { cause })
      : cause;
  });
  await clearDefragProblem(agent);
  return { members, skipped: absent, wasFull };
}

/** The verb. It speaks only to etcd, so it needs no API server. A cancel stops it before the next member. */
export async function defrag(agent: AgentContext, _args: unknown, checkLease: LeaseCheck): Promise<DefragReport> {
  const turn = await takeTurn(agent, WAIT_FOR_TURN_SECONDS);
  if (!turn) throw new NotReady('a snapshot or another defragmentation is under way');
  try {
    return await reclaim(agent, () => checkLease().then(turn.check));
  } finally {
    await turn.end();
  }
}

/** Ends the alarm of a full etcd once every member has room, as after a raised quota. True if it did. */
export async function disarmIfRoom(agent: AgentContext): Promise<boolean> {
  const own = new Etcd(agent);
  // An etcd that does not answer is for the status to report.
  const state = await own.state().catch(() => undefined);
  if (!state || !hasAlarm(state.alarms, 'NOSPACE') || !hasRoom(state.space) || !(await own.hasQuorum())) return false;
  const { serving, absent } = await rollCall(agent);
  if (absent.length > 0 || !(await statesOf(serving)).every(({ space }) => hasRoom(space))) return false;
  agent.log('Every member of etcd has room again, so its alarm is cleared.');
  await own.disarmNoSpace();
  return true;
}

/**
 * For a boot. A new member has to write before it serves, so it first tries to bring a full etcd back. If that fails
 * the boot goes on, since an API server is what lets people delete objects.
 */
export async function mendIfFull(agent: AgentContext): Promise<void> {
  try {
    const { alarms, space } = await new Etcd(agent).state();
    if ((!hasAlarm(alarms, 'NOSPACE') && hasRoom(space)) || (await disarmIfRoom(agent))) return;
    agent.log('etcd is full, so it is compacted and defragmented.');
    await defrag(agent, {}, async () => {});
  } catch (error) {
    agent.log(`etcd may be full: ${messageOf(error)}`);
  }
}

/** Each member of a restored cluster has its own copy of the snapshot. They take turns, to keep their majority. */
async function shrinkInTurn(agent: AgentContext, etcd: Etcd): Promise<Space | undefined> {
  if (!needsShrinking(await etcd.state())) return undefined;
  const turn = await takeTurn(agent, 0);
  if (!turn) throw new NotReady('another member is defragmenting the restored data');
  return shrinkRestored(etcd).finally(turn.end);
}

/** For the first members of a restored cluster, before any API server. */
export async function makeRestoredWritable(agent: AgentContext): Promise<void> {
  const etcd = new Etcd(agent);
  const space = await shrinkInTurn(agent, etcd);
  // The workflow has let this backup pass by an estimate, and there is no way back now. So half the room will do.
  if (space && space.sizeBytes + headroom(space.quotaBytes) / 2 > space.quotaBytes) {
    throw doesNotFit("The backup's data", space, 'and run `slipway apply`.');
  }
  await proveWrites([{ name: memberName(agent), etcd }]);
}
