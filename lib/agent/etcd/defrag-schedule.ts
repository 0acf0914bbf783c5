// The members defragment by themselves. Each runs this every minute, and the one beside etcd's leader acts for all.
import { hasAlarm, inMiB, isNearlyFull, MIB, type Space } from '../../protocol/etcd-space';
import { keys } from '../../protocol/layout';
import type { LeaseMark } from '../../protocol/machine-config';
import { readRecord } from '../../store/bucket/records';
import type { AgentContext, MachineContext } from '../base/context';
import { NotReady } from '../base/errors';
import { readSettings } from '../base/stored';
import { isOlder } from '../base/stored-backups';
import { Etcd } from './client';
import { takeTurn } from './database-lock';
import { etcdFolder, rollCall } from './defrag';
import { defragProblem, storeDefragProblem } from './defrag-record';
import { defragmentInTurn, requireDiskFor, statesOf } from './reclaim';
import { volumeGeneration } from './volume';

/** A mark that is older has only missed its operation's end. */
const LONGEST_OPERATION_SECONDS = 86_400;

/** A member serves nothing meanwhile. For an only member that stops the API, so it waits until the quota is near. */
export function isWorthDefragmenting(space: Space, memberCount: number): boolean {
  const { sizeBytes, inUseBytes, quotaBytes } = space;
  const free = sizeBytes - inUseBytes;
  if (isNearlyFull(space) && free >= quotaBytes / 10) return true;
  return memberCount > 1 && free >= sizeBytes / 2 && free >= Math.min(100 * MIB, quotaBytes / 4);
}

export async function isOperationRunning({ bucket, config }: MachineContext): Promise<boolean> {
  const since = (await readRecord<LeaseMark>(bucket, keys.lease(config.cluster.id)))?.runningSince;
  return since !== undefined && !isOlder(since, LONGEST_OPERATION_SECONDS, new Date());
}

/** Throws `NotReady` unless every member of this generation serves, and nothing else is at work on the cluster. */
async function requireCalm(agent: AgentContext): Promise<void> {
  const [{ serving, absent }, { members, generation }] = await Promise.all([rollCall(agent), readSettings(agent)]);
  if (absent.length > 0 || serving.length < members.length) throw new NotReady('not every member serves');
  if (generation !== (await volumeGeneration(agent)) || (await isOperationRunning(agent))) {
    throw new NotReady('an operation is running');
  }
}

export async function defragmentIfDue(agent: AgentContext): Promise<void> {
  const own = await new Etcd(agent).state().catch(() => undefined);
  // A full etcd needs its history dropped too, which is for a person to ask.
  if (!own?.leader || hasAlarm(own.alarms, 'NOSPACE') || hasAlarm(own.alarms, 'CORRUPT')) return;
  const { serving } = await rollCall(agent);
  const states = await statesOf(serving);
  const due = serving.filter((_, at) => states[at] && isWorthDefragmenting(states[at].space, serving.length));
  if (due.length === 0 || (await defragProblem(agent))) return;

  const turn = await takeTurn(agent, 0);
  if (!turn) return;
  try {
    const report = await defragmentInTurn(due, {
      compact: false,
      async beforeEach(_server, { space }) {
        await requireCalm(agent);
        await turn.check();
        await requireDiskFor(etcdFolder(agent), space);
      },
    });
    for (const { name, beforeBytes, afterBytes } of report) {
      agent.log(`Defragmented ${name} from ${inMiB(beforeBytes)} to ${inMiB(afterBytes)}.`);
    }
  } catch (error) {
    if (error instanceof NotReady) return agent.log(`Defragmenting is put off: ${error.message}.`);
    await storeDefragProblem(agent, error);
    throw error;
  } finally {
    await turn.end();
  }
}
