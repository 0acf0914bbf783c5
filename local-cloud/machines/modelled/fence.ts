// A modelled member stops its API server for a restore or a roll, as the agent's job and verbs do.

import type { VerbTable } from '../../../lib/agent/base/commands';
import { NotReady } from '../../../lib/agent/base/errors';
import { readSettings } from '../../../lib/agent/base/stored';
import { requireOthers, SETTINGS_LOCK } from '../../../lib/agent/components/reconfigure';
import { FENCE_SECONDS, isStoppedByRestore, mustBootAgain, stillLeaves } from '../../../lib/agent/member/fence';
import { LEAVE_SECONDS } from '../../../lib/protocol/commands';
import { keys } from '../../../lib/protocol/layout';
import type { ControlPlaneSettings } from '../../../lib/protocol/machine-config';
import { afterSuccess, type Rule } from '../../endpoint/rule';
import { serveOutDelay, settingsMachineOf } from './components';
import { hasOlderAgent, type Self, served, type World } from './world';

export function applyFence(self: Self): Promise<ControlPlaneSettings> {
  return self.alone('fence', async () => {
    const settings = await readSettings(self);
    if (hasOlderAgent(self)) {
      self.fenced = false;
      return settings;
    }
    const generation = self.volume?.label?.generation;
    if (!(await stillLeaves(self, self.leaving))) self.leaving = undefined;
    self.fenced = isStoppedByRestore(generation, settings) || (self.leaving !== undefined && !self.shuttingDown);
    if (mustBootAgain(generation, settings)) self.bootAgain();
    return settings;
  });
}

/** The agent reads the settings every few seconds. To spare those calls, members here read them that long after a write. */
export function fenceRule({ members, context }: World): Rule {
  return afterSuccess('s3', ['PutObject'], ({ params }) => {
    for (const self of members) {
      const { id } = self.config.cluster;
      if (params.Key !== keys.settings(id) && !(self.leaving && params.Key === keys.lease(id))) continue;
      const seconds = FENCE_SECONDS[self.fenced ? 'stopped' : 'serving'];
      context.clock.after(seconds, () => applyFence(self).catch(() => undefined));
    }
  });
}

export const leave: VerbTable<Self>['leave'] = (self, { lease }, checkLease) =>
  self.alone(SETTINGS_LOCK, async () => {
    if (!self.hasShutdownDelay || !served(self)) return { left: false };
    await requireOthers(settingsMachineOf(self), ['kube-apiserver']);
    await checkLease();
    self.leaving = { lease, until: Date.now() + LEAVE_SECONDS * 1000 };
    await serveOutDelay(self);
    self.fenced = true;
    await applyFence(self);
    return { left: true };
  });

export const stopForRestore: VerbTable<Self>['stop-for-restore'] = async (self) => {
  if (!self.booted) return { stopped: false };
  return self.alone(SETTINGS_LOCK, async () => {
    if (!(await applyFence(self)).stoppedForRestore) throw new NotReady('the settings do not say to stop');
    const { clock, duration } = self.world.context;
    await clock.sleep(duration('componentStop', `${self.config.group} kube-apiserver`));
    return { stopped: true };
  });
};
