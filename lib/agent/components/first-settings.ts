// Which settings a new member starts with.
import {
  type ComponentSettings,
  differingSettings,
  OWN_SETTINGS,
  settingsOf,
  withSettings,
} from '../../protocol/component-settings';
import type { MachineContext } from '../base/context';
import { readProvenSettings, readWantedSettings, writeProvenSettings } from '../base/member-settings';
import { ComponentFailed } from './exits';

/** Other keys would need other certificates too, which only the boot's first phase makes. */
const USERS_API_SETTINGS = settingsOf('kube-apiserver').filter((name) => name !== 'apiServerKeys');

/** Those that have served, if any have. A change that was refused or cancelled must not come in with a replacement. */
export async function firstSettings(machine: MachineContext): Promise<ComponentSettings> {
  const [wanted, proven] = await Promise.all([readWantedSettings(machine), readProvenSettings(machine)]);
  if (!proven) return wanted;
  return withLargerQuota(withSettings(proven, wanted, OWN_SETTINGS), wanted);
}

/** A larger quota can do no harm, a restore has checked its backup against the spec's, and a boot has to write. */
export function withLargerQuota(base: ComponentSettings, other: ComponentSettings): ComponentSettings {
  return other.values.etcdQuotaMiB > base.values.etcdQuotaMiB ? withSettings(base, other, ['etcdQuotaMiB']) : base;
}

/**
 * Starts the API server. If it keeps exiting and the spec has other settings for it, those are tried too: a new version
 * may have dropped a flag, a file may have left the spec, or the user may have mended a mistake meanwhile.
 */
export async function startApiServer(
  machine: MachineContext,
  first: ComponentSettings,
  start: (settings: ComponentSettings) => Promise<void>,
): Promise<void> {
  try {
    await start(first);
  } catch (error) {
    if (!(error instanceof ComponentFailed)) throw error;
    const wanted = await readWantedSettings(machine);
    const names = differingSettings(first.revisions, wanted.revisions, USERS_API_SETTINGS);
    if (names.length === 0) throw error;
    machine.log(`${error.message}. Trying the spec's settings.`);
    const next = withSettings(first, wanted, names);
    await startApiServer(machine, next, start);
    // No restart in place follows that would store them, and the next new member must not go back to those that failed.
    return writeProvenSettings(machine, next);
  }
  if (!(await readProvenSettings(machine))) await writeProvenSettings(machine, first);
}
