// The three copies of the components' settings: what the spec wants, what has served, and what this member runs.
import type { ComponentSettings } from '../../protocol/component-settings';
import { keys } from '../../protocol/layout';
import { readRecord } from '../../store/bucket/records';
import type { AgentContext, MachineContext } from './context';
import { paths } from './paths';
import { required } from './stored';

export function readWantedSettings(agent: MachineContext): Promise<ComponentSettings> {
  return required(agent, keys.componentSettings(agent.config.cluster.id));
}

/** Those that a member last proved. A new member starts with them, so that it is not the one to try a change. */
export async function readProvenSettings({ bucket, config }: MachineContext): Promise<ComponentSettings | undefined> {
  const stored = await readRecord<ComponentSettings>(bucket, keys.provenSettings(config.cluster.id));
  return stored?.values && stored.revisions ? stored : undefined;
}

export async function writeProvenSettings(
  { bucket, config }: MachineContext,
  settings: ComponentSettings,
): Promise<void> {
  await bucket.writeJson(keys.provenSettings(config.cluster.id), settings);
}

/** Those from which this member's files were made. */
export async function ownSettings({ files }: AgentContext): Promise<ComponentSettings> {
  return JSON.parse(await files.text(paths.componentSettings));
}
