// The job that streams changes, on a modelled member. Like the real one, it goes by the wall clock.

import { keepStreaming } from '../../../lib/agent/stream';
import { streamStatus } from '../../../lib/agent/stream/status';
import type { ControlPlaneSettings } from '../../../lib/protocol/machine-config';
import type { StreamStatus } from '../../../lib/protocol/reports';
import { backupMachineOf } from './backups';
import { openSource } from './changes';
import type { StreamJob } from './world';
import { hasOlderAgent, type Self } from './world';

function start(self: Self): StreamJob {
  const job: StreamJob = { since: Date.now() };
  self.stream = job;
  void keepStreaming({
    ...backupMachineOf(self),
    openSource: () => openSource(self),
    isWanted: () => !self.power.aborted && self.stream === job,
    async notePosition(position) {
      job.position = position;
    },
  });
  return job;
}

export function followStreamSetting(self: Self, { backup }: ControlPlaneSettings): StreamStatus | undefined {
  if (!backup?.continuous || hasOlderAgent(self)) {
    self.stream = undefined;
    return undefined;
  }
  const job = self.stream ?? start(self);
  if (!self.booted) job.since = Date.now();
  return streamStatus(job.position, self.volume?.label?.generation ?? 0, job.since);
}
