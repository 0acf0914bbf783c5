// Making the machines of a fleet's clusters sick, and seeing what the sweep does about them.
import { keys } from '../../lib/protocol/layout';
import type { MachineFault } from '../../local-cloud/machines/faults';
import { type Fleet, withWorkers } from './fleet';
import { clusterNow, ended, until } from './workflows';

/** One worker group, whose nodes may be unready for only a moment. */
export const impatient = ({ members = 1, workers = 1, ...rest } = {}) =>
  withWorkers([{ name: 'default', min: workers }], {
    controlPlane: { count: members },
    autoRepair: { unreadyFor: '1s' },
    ...rest,
  });

export const hangs = (ids: string[]): MachineFault[] =>
  ids.map((instanceId) => ({ kind: 'kubelet-hangs', instanceId }));

/** Hangs these kubelets and no others of the cluster, and waits until a member has published that. */
export async function hang(fleet: Fleet, name: string, ids: string[], others: MachineFault[] = []) {
  await fleet.machineFaults(name, [...hangs(ids), ...others]);
  await until(async () => {
    const { nodes } = await fleet.validation(name);
    return nodes.every(({ ready, instanceId }) => !ready || !ids.includes(instanceId));
  });
}

/** What validation says about auto repair, from the statuses as they are. */
export const repairWarnings = ({ warnings }): string =>
  warnings.flatMap(({ kind, message }) => (kind === 'AutoRepair' ? [message] : [])).join('\n');

export const repairsOf = async (fleet: Fleet, name: string) =>
  (await fleet.operations(name)).filter(({ kind }) => kind === 'auto-repair');

/** Sweeps until that starts a repair. */
export async function nextRepair(fleet: Fleet, name: string) {
  const [earlier] = await repairsOf(fleet, name);
  return until(async () => {
    await fleet.validation(name);
    await fleet.sweep();
    const [newest] = await repairsOf(fleet, name);
    if (newest && newest.id !== earlier?.id) return newest;
    throw new Error(`No repair has started: ${JSON.stringify((await clusterNow(fleet, name)).validation)}`);
  }, 60);
}

export const repaired = async (fleet: Fleet, name: string) => ended(fleet, await nextRepair(fleet, name));

/** Sweeps until every unready node is overdue, expects that nothing started, and gives the stored reasons. */
export async function heldBack(fleet: Fleet, name: string): Promise<string> {
  const before = [await fleet.ids(name), (await fleet.operations(name))[0].id];
  await fleet.sweep();
  const overdueAt = Date.now() + 1000;
  await until(async () => Date.now() > overdueAt);
  await fleet.sweep();
  expect([await fleet.ids(name), (await fleet.operations(name))[0].id]).toEqual(before);
  return repairWarnings((await clusterNow(fleet, name)).validation);
}

/** Changes what a member has published, until it publishes again. */
export async function editStatus(fleet: Fleet, name: string, member: string, fields: object) {
  const key = keys.status((await clusterNow(fleet, name)).id, member);
  await fleet.write(key, { ...(await fleet.read(key)), ...fields });
}

/** Keeps a state's commands from being delivered, so that its operation stands still there. */
export const unreachableIn = (state: string) => ({
  service: 'ssm',
  action: 'SendCommand',
  state,
  error: 'InvalidInstanceId',
});
