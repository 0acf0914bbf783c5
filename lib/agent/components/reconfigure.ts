// The decision to change a member's settings in place. ./machine.ts does it with the real components, and a modelled
// member without them.
import { Failure } from '../../failure';
import type { Verbs } from '../../protocol/commands';
import {
  type Component,
  type ComponentSettings,
  componentsOf,
  differingSettings,
  inWords,
  withSettings,
} from '../../protocol/component-settings';
import type { LeaseCheck } from '../base/commands';
import type { MachineContext } from '../base/context';
import { NotReady } from '../base/errors';
import { readWantedSettings, writeProvenSettings } from '../base/member-settings';
import { memberName, readSettings } from '../base/stored';
import { ComponentFailed } from './exits';

/** Held by whatever writes the components' files or restarts them. */
export const SETTINGS_LOCK = 'settings';

export interface SettingsMachine extends MachineContext {
  /** Throws `NotReady` while the member boots, or is fenced. */
  runningSettings(): Promise<ComponentSettings>;
  /** Whether etcd or the API server serves at a member's address. */
  serves(component: Component, address: string): Promise<boolean>;
  /** The size of etcd's file. */
  databaseBytes(): Promise<number>;
  /** Restarts the components in order. If one fails, it puts all the old files back and throws `ComponentFailed`. */
  change(settings: ComponentSettings, components: Component[], patient: boolean): Promise<void>;
  /** After a failed change: whether these components work again. */
  recovers(components: Component[]): Promise<boolean>;
}

/** A member that serves stops only while all the others do. One that does not serve has nothing to lose. */
export async function requireOthers(machine: SettingsMachine, components: Component[]): Promise<void> {
  const own = machine.identity.address;
  const others = (await readSettings(machine)).members.filter(({ address }) => address !== own);
  // Without its etcd, the member's API server stops too.
  const stopping: Component[] = components.includes('etcd')
    ? ['etcd', 'kube-apiserver']
    : components.filter((each) => each === 'kube-apiserver');
  for (const component of stopping) {
    if (!(await machine.serves(component, own))) continue;
    for (const { name, address } of others) {
      if (!(await machine.serves(component, address))) throw new NotReady(`${component} on ${name} does not serve`);
    }
  }
}

/** etcd would start, and take no writes. */
async function requireRoom(machine: SettingsMachine, from: number, to: number): Promise<void> {
  const size = to < from ? Math.ceil((await machine.databaseBytes()) / 2 ** 20) : 0;
  if (size < to) return;
  const message = `etcd's database on ${memberName(machine)} takes ${size} MiB, so a quota of ${to} MiB would stop all writes.`;
  throw new Failure('QuotaTooSmall', message, 'Raise controlPlane.etcd.quotaMiB, or run `slipway defrag` first.');
}

export function reconfigure(
  machine: SettingsMachine,
  { settings: names, patient = false }: Verbs['reconfigure']['args'],
  checkLease: LeaseCheck,
): Promise<Verbs['reconfigure']['result']> {
  return machine.alone(SETTINGS_LOCK, async () => {
    const running = await machine.runningSettings();
    const next = withSettings(running, await readWantedSettings(machine), names);
    const changed = differingSettings(running.revisions, next.revisions);
    const restarted = componentsOf(changed);
    await requireRoom(machine, running.values.etcdQuotaMiB, next.values.etcdQuotaMiB);
    await requireOthers(machine, restarted);
    // Once begun, the change ends with all the new settings or all the old, whatever becomes of its operation.
    await checkLease();
    try {
      if (restarted.length > 0) await machine.change(next, restarted, patient);
    } catch (error) {
      if (!(error instanceof ComponentFailed)) throw error;
      const touched = restarted.slice(0, restarted.indexOf(error.component) + 1);
      // Another member may have passed with these settings, only because it did not lead.
      await writeProvenSettings(machine, running).catch(() => machine.log('Could not store the earlier settings.'));
      throw refusal(machine, error, inWords(changed), await machine.recovers(touched));
    }
    await writeProvenSettings(machine, next);
    return { restarted };
  });
}

function refusal(
  machine: SettingsMachine,
  { component, why }: ComponentFailed,
  changed: string,
  recovered: boolean,
): Failure {
  const { name } = machine.config.cluster;
  const outcome = recovered
    ? 'Its earlier settings serve again, and no further member was touched.'
    : `Its earlier settings are back, BUT IT DOES NOT WORK YET: see \`slipway validate ${name}\`. No further member was touched.`;
  const slow = why.includes('health check') ? ' If it is only slow to start, `--force` waits for five minutes.' : '';
  return new Failure(
    'SettingsTakenBack',
    `After a change of ${changed}, ${component} on ${memberName(machine)} ${why}`,
    `${outcome} Mend the spec, or go back to the earlier one, and run \`slipway apply\`.${slow}`,
  );
}
