// Keeps the API server stopped while a restore or a roll wants that, and starts it again when they no longer do.
// A restore drops every write that the generation before it takes from now on, so that generation must take none.
import { setTimeout as delay } from 'node:timers/promises';
import { messageOf } from '../../failure';
import { keys } from '../../protocol/layout';
import type { ControlPlaneSettings, LeaseMark } from '../../protocol/machine-config';
import type { AgentContext, MachineContext } from '../base/context';
import { paths } from '../base/paths';
import { kill, processesOf } from '../base/processes';
import { readSettings } from '../base/stored';
import { volumeGeneration } from '../etcd/volume';

/** Between two looks at the settings. A stopped member looks more often, since the API is down until it acts. */
export const FENCE_SECONDS = { serving: 5, stopped: 1 };

/** A roll has taken the API server out of service. That lasts no longer than the roll's lease. */
export interface Leaving {
  lease: number;
  /** In milliseconds since 1970. */
  until: number;
}

function isSuperseded(generation: number | undefined, settings: ControlPlaneSettings): boolean {
  return generation !== undefined && generation < settings.generation;
}

export function isStoppedByRestore(generation: number | undefined, settings: ControlPlaneSettings): boolean {
  return settings.stoppedForRestore === true || isSuperseded(generation, settings);
}

/** The member then sets its data aside, so the restore must be one that cannot be taken back. */
export function mustBootAgain(generation: number | undefined, settings: ControlPlaneSettings): boolean {
  return isSuperseded(generation, settings) && settings.restoreFrom?.final === true;
}

export async function stillLeaves({ bucket, config }: MachineContext, leaving?: Leaving): Promise<boolean> {
  if (!leaving || leaving.until < Date.now()) return false;
  return ((await bucket.readJson<LeaseMark>(keys.lease(config.cluster.id)))?.number ?? 0) <= leaving.lease;
}

/** Stops or starts the API server. etcd runs on. */
export function applyFence(agent: AgentContext): Promise<ControlPlaneSettings> {
  const { files } = agent;
  return agent.alone('fence', async () => {
    const settings = await readSettings(agent);
    const byRestore = isStoppedByRestore(await volumeGeneration(agent), settings);
    const stops = byRestore || (await stillLeaves(agent, await files.json(paths.leaving)));
    const [from, to] = stops
      ? [paths.apiServerManifest, paths.fencedManifest]
      : [paths.fencedManifest, paths.apiServerManifest];
    if (files.exists(from)) {
      agent.log(
        stops ? `Stopping the API server, for a ${byRestore ? 'restore' : 'roll'}.` : 'Starting the API server.',
      );
      await files.move(from, to);
    }
    // During its shutdown delay it would go on taking writes.
    if (byRestore) kill(await processesOf(agent, 'kube-apiserver'));
    return settings;
  });
}

async function followSettings(agent: AgentContext): Promise<void> {
  const settings = await applyFence(agent);
  if (mustBootAgain(await volumeGeneration(agent), settings)) await agent.host.bootAgain();
}

/** A member's job. While the settings cannot be read, nothing changes. */
export async function keepFence(agent: AgentContext): Promise<never> {
  for (;;) {
    await delay(FENCE_SECONDS[agent.files.exists(paths.fencedManifest) ? 'stopped' : 'serving'] * 1000);
    await followSettings(agent).catch((error) => agent.log(`Could not check the generation: ${messageOf(error)}`));
  }
}
