// The two verbs that stop a member's API server. The fence does the stopping, and takes it back after a cancel.
import { setTimeout as delay } from 'node:timers/promises';
import { LEAVE_SECONDS, type Verbs } from '../../protocol/commands';
import type { LeaseCheck } from '../base/commands';
import type { AgentContext } from '../base/context';
import { NotReady } from '../base/errors';
import { paths } from '../base/paths';
import { processesOf } from '../base/processes';
import { hasShutdownDelay } from '../components/idle';
import { settingsMachineOf } from '../components/machine';
import { requireOthers, SETTINGS_LOCK } from '../components/reconfigure';
import { KUBELET_SECONDS, within } from '../components/restart';
import { applyFence, type Leaving } from './fence';

/** A kubelet that has not yet seen the manifest go starts the API server again within this time. */
const STAYS_DOWN_MS = 2_000;

/** Lets `/readyz` fail, and ends once the API server has served out its shutdown delay. */
export function leave(
  agent: AgentContext,
  { lease }: Verbs['leave']['args'],
  checkLease: LeaseCheck,
): Promise<Verbs['leave']['result']> {
  return agent.alone(SETTINGS_LOCK, async () => {
    const running = await processesOf(agent, 'kube-apiserver');
    if (running.length === 0 || !running.every(hasShutdownDelay)) return { left: false };
    await requireOthers(settingsMachineOf(agent), ['kube-apiserver']);
    await checkLease();
    const leaving: Leaving = { lease, until: Date.now() + LEAVE_SECONDS * 1000 };
    await agent.files.write(paths.leaving, JSON.stringify(leaving));
    await applyFence(agent);
    const hasEnded = async (): Promise<boolean> =>
      !(await processesOf(agent, 'kube-apiserver')).some(({ id }) => running.some((each) => each.id === id));
    return { left: await within(KUBELET_SECONDS, hasEnded) };
  });
}

/** Shows that this member takes no more writes, and that it will follow the restore by itself. */
export function stopForRestore(agent: AgentContext): Promise<Verbs['stop-for-restore']['result']> {
  // A boot that is under way may have read the settings before the restore began. A later one waits.
  if (!agent.files.exists(paths.booted)) return Promise.resolve({ stopped: false });
  return agent.alone(SETTINGS_LOCK, async () => {
    if (!(await applyFence(agent)).stoppedForRestore) throw new NotReady('the settings do not say to stop');
    await delay(STAYS_DOWN_MS);
    return { stopped: (await processesOf(agent, 'kube-apiserver')).length === 0 };
  });
}
