// The job that streams changes, on a modelled member. Like the real one, it goes by the wall clock.
import { keepStreaming } from '../../../lib/agent/stream';
import { streamStatus } from '../../../lib/agent/stream/status';
import type { ControlPlaneSettings } from '../../../lib/protocol/machine-config';
import type { StreamPosition, StreamStatus } from '../../../lib/protocol/reports';
import { backupMachineOf } from './backups';
import { openSource } from './changes';
import { hasOlderAgent, type Self } from './world';

interface Job {
  since: number;
  position?: StreamPosition;
}

const jobs = new WeakMap<Self, Job>();

function start(self: Self): Job {
  const job: Job = { since: Date.now() };
  jobs.set(self, job);
  void keepStreaming({
    ...backupMachineOf(self),
    openSource: () => openSource(self),
    isWanted: () => !self.power.aborted && jobs.get(self) === job,
    async notePosition(position) {
      job.position = position;
    },
  });
  return job;
}

export function followStreamSetting(self: Self, { backup }: ControlPlaneSettings): StreamStatus | undefined {
  if (!backup?.continuous || hasOlderAgent(self)) return void jobs.delete(self);
  const job = jobs.get(self) ?? start(self);
  if (!self.booted) job.since = Date.now();
  return streamStatus(job.position, self.volume?.label?.generation ?? 0, job.since);
}
