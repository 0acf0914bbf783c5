// A restore drops every write that the generation before it takes from now on, so that generation must take none.
import { setTimeout as delay } from 'node:timers/promises';
import { messageOf } from '../../failure';
import type { ControlPlaneSettings } from '../../protocol/machine-config';
import type { AgentContext } from '../base/context';
import { paths } from '../base/paths';
import { readSettings } from '../base/stored';
import { volumeGeneration } from '../etcd/volume';

export const FENCE_SECONDS = 5;

export function isSuperseded(generation: number | undefined, settings: ControlPlaneSettings): boolean {
  return generation !== undefined && generation < settings.generation;
}

/** Stops the API server of a superseded member, and starts it again if the restore is taken back. etcd runs on. */
export function applyFence(agent: AgentContext): Promise<ControlPlaneSettings> {
  const { files } = agent;
  return agent.alone('fence', async () => {
    const settings = await readSettings(agent);
    const stops = isSuperseded(await volumeGeneration(agent), settings);
    const [from, to] = stops
      ? [paths.apiServerManifest, paths.fencedManifest]
      : [paths.fencedManifest, paths.apiServerManifest];
    if (files.exists(from)) {
      agent.log(
        `The cluster is at generation ${settings.generation}. ${stops ? 'Stopping' : 'Starting'} the API server.`,
      );
      await files.move(from, to);
    }
    return settings;
  });
}

/** A member's job. While the settings cannot be read, nothing changes. */
export async function keepFence(agent: AgentContext): Promise<never> {
  for (;;) {
    await delay(FENCE_SECONDS * 1000);
    await applyFence(agent).catch((error) => agent.log(`Could not check the generation: ${messageOf(error)}`));
  }
}
