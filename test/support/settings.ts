// For tests of the control plane's settings, on modelled machines.
import { type Fleet, startFleet, withWorkers } from './fleet';

/** Its components exit on two mistyped flags. */
export async function startPickyFleet(): Promise<Fleet> {
  const fleet = await startFleet({ timeScale: 10 });
  await fleet.machineFaults('all', [
    { kind: 'component-exits', component: 'kube-apiserver', flag: 'event-tll' },
    { kind: 'component-exits', component: 'kube-scheduler', flag: 'kube-api-qpz' },
  ]);
  return fleet;
}

export const specWith = (api = {}, controlPlane = {}) =>
  withWorkers([{ name: 'default' }], { api: { extraArgs: api }, controlPlane });

/** The API server's flags on each member, as its console last told them. */
export async function flagsOn(fleet: Fleet, name) {
  const told = async (InstanceId) => atob((await fleet.aws.ec2.getConsoleOutput({ InstanceId })).Output);
  const consoles = await Promise.all((await fleet.ids(name, 'control-plane')).map(told));
  return consoles.map((text) => JSON.parse([...text.matchAll(/runs with (.*)/g)].at(-1)[1]));
}
