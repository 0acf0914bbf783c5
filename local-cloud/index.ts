// What the CLI and the tests use of the local cloud. It loads neither the daemon's code nor an AWS client.
import { Failure } from '../lib/failure';
import { type LocalState, runningDaemon, slipwayHome } from './state';

export { localDown, localUp, type UpOptions } from './lifecycle';
export type { LocalOptions, MachineMode } from './options';
export { type LocalState, slipwayHome } from './state';

/** The local cloud of this `$SLIPWAY_HOME`, if one is running. */
export function localState(home = slipwayHome()): LocalState | undefined {
  return runningDaemon(home)?.state;
}

export function requireLocalState(home = slipwayHome()): LocalState {
  const state = localState(home);
  if (state) return state;
  throw new Failure('LocalCloudDown', `No local cloud is running under ${home}.`, 'Run `slipway local up`.');
}

async function replace(url: string, list: unknown): Promise<void> {
  const response = await fetch(url, { method: 'PUT', body: JSON.stringify(list ?? null) });
  const { message = '' } = (await response.json()) as { message?: string };
  if (!response.ok) throw new Failure('InvalidFaults', message, 'The earlier ones are still active.');
}

/** Replaces the active faults. `[]` clears them. */
export async function localFaults(faults: unknown, home = slipwayHome()): Promise<void> {
  await replace(`${requireLocalState(home).awsEndpoint}/_local/faults`, faults);
}

/** Makes EventBridge lose every event that matches one of these event patterns, schedules included. `[]` ends that. */
export async function localDropEvents(patterns: unknown, home = slipwayHome()): Promise<void> {
  await replace(`${requireLocalState(home).bridgeUrl}/dropped-events`, patterns);
}
