// The stream on a real member: its job, and what the member's status says of it.
import type { ControlPlaneSettings } from '../../protocol/machine-config';
import type { StreamStatus } from '../../protocol/reports';
import { backupMachineOf } from '../backup/tools';
import type { AgentContext } from '../base/context';
import { isWanted, runIfWanted, wantedSince } from '../base/optional-jobs';
import { paths } from '../base/paths';
import type { StreamMachine } from './machine';
import { openSource } from './source';
import { streamStatus } from './status';

const JOB = { name: 'stream', description: "stream etcd's changes to the bucket" };

export function streamMachineOf(agent: AgentContext): StreamMachine {
  return {
    ...backupMachineOf(agent),
    openSource: () => openSource(agent),
    isWanted: () => isWanted(agent, JOB),
    notePosition: (position) => agent.files.write(paths.streamPosition, JSON.stringify(position)),
  };
}

/** Starts or ends the job, by the settings, and tells how far it has come. */
export async function followStreamSetting(
  agent: AgentContext,
  { backup }: ControlPlaneSettings,
  generation: number,
): Promise<StreamStatus | undefined> {
  await runIfWanted(agent, JOB, backup?.continuous === true);
  if (!backup?.continuous) return undefined;
  const position = await backupMachineOf(agent).streamPosition();
  return streamStatus(position, generation, await wantedSince(agent, JOB));
}
