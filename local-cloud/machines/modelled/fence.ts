// A modelled member stops its API server when a restore supersedes it, as the agent's job does.

import { readSettings } from '../../../lib/agent/base/stored';
import { FENCE_SECONDS, isSuperseded } from '../../../lib/agent/member/fence';
import { keys } from '../../../lib/protocol/layout';
import type { ControlPlaneSettings } from '../../../lib/protocol/machine-config';
import { afterSuccess, type Rule } from '../../endpoint/rule';
import { hasOlderAgent, type Self, type World } from './world';

export function applyFence(self: Self): Promise<ControlPlaneSettings> {
  return self.alone('fence', async () => {
    const settings = await readSettings(self);
    self.fenced = !hasOlderAgent(self) && isSuperseded(self.cluster?.generation, settings);
    return settings;
  });
}

/** The agent reads the settings every few seconds. To spare those calls, members here read them that long after a write. */
export function fenceRule({ members, context }: World): Rule {
  return afterSuccess('s3', ['PutObject'], ({ params }) => {
    for (const self of members) {
      if (params.Key !== keys.settings(self.config.cluster.id)) continue;
      context.clock.after(FENCE_SECONDS, () => applyFence(self).catch(() => undefined));
    }
  });
}
