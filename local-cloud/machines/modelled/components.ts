// A modelled member's components. They exit only where a machine fault says so; which settings a member runs, and when
// it may restart, are the agent's own decisions.

import { NotReady } from '../../../lib/agent/base/errors';
import { readSettings } from '../../../lib/agent/base/stored';
import { ComponentFailed } from '../../../lib/agent/components/exits';
import type { SettingsMachine } from '../../../lib/agent/components/reconfigure';
import { COMPONENTS, type Component, type ComponentSettings } from '../../../lib/protocol/component-settings';
import type { ComponentStatus } from '../../../lib/protocol/reports';
import { logKeys } from './keys';
import { isReady, type Self, served } from './world';

function flagsOf(component: Component, { values }: ComponentSettings): string[] {
  const flags = {
    etcd: {},
    'kube-apiserver': values.apiServerArgs,
    'kube-controller-manager': values.controllerManagerArgs,
    'kube-scheduler': values.schedulerArgs,
  };
  return Object.keys(flags[component]);
}

/** What the component would exit with, given these settings. */
export function exitOf(self: Self, component: Component, settings: ComponentSettings): string | undefined {
  const fault = self.world.faults
    .on('component-exits', { group: self.config.group, instanceId: self.instance.id })
    .find((each) => each.component === component && (!each.flag || flagsOf(component, settings).includes(each.flag)));
  return fault && `${fault.flag ? `Error: unknown flag: --${fault.flag}` : 'a machine fault asked for it'} (modelled)`;
}

function serves(self: Self | undefined, component: Component): boolean {
  return component === 'etcd' ? (self?.cluster?.hasQuorum() ?? false) : self !== undefined && isReady(self);
}

export function componentStatuses(self: Self): ComponentStatus[] {
  return COMPONENTS.map((name) => {
    if (name === 'etcd' || name === 'kube-apiserver') {
      return serves(self, name)
        ? { name, healthy: true }
        : { name, healthy: false, problem: 'is not running (modelled)' };
    }
    const exit = self.settings && exitOf(self, name, self.settings);
    return exit
      ? { name, healthy: false, keepsExiting: true, problem: `keeps exiting: ${exit}` }
      : { name, healthy: true };
  });
}

/** Tests read the console to learn, apart from any status, what a member runs. */
export function runWith(self: Self, settings: ComponentSettings): void {
  self.settings = settings;
  self.log(`The API server runs with ${JSON.stringify(settings.values.apiServerArgs)}`);
}

export async function serveOutDelay(self: Self): Promise<void> {
  const { clock, duration } = self.world.context;
  self.shuttingDown = true;
  await clock.sleep(duration('shutdownDelay', self.config.group));
  self.shuttingDown = false;
  self.power.throwIfAborted();
}

async function restart(self: Self, component: Component): Promise<void> {
  const { clock, duration } = self.world.context;
  self.restarting = component === 'etcd' || component === 'kube-apiserver';
  await clock.sleep(duration('componentRestart', `${self.config.group} ${component}`));
  self.restarting = false;
  self.power.throwIfAborted();
}

export function settingsMachineOf(self: Self): SettingsMachine {
  const { world, config } = self;
  const memberAt = (address: string): Self | undefined =>
    [...world.members].find(
      (each) => each.config.cluster.id === config.cluster.id && each.identity.address === address,
    );
  return {
    ...self,
    async runningSettings() {
      if (!self.settings || self.fenced || self.reached !== 'api-server')
        throw new NotReady(`${config.group} is still booting, or fenced (modelled)`);
      return self.settings;
    },
    serves: async (component, address) => serves(memberAt(address), component),
    databaseBytes: async () => 0,
    async change(settings, components) {
      const { members } = await readSettings(self);
      for (const component of components) {
        if (component === 'kube-apiserver' && self.hasShutdownDelay && served(self)) await serveOutDelay(self);
        await restart(self, component);
        const exit = exitOf(self, component, settings);
        if (!exit) continue;
        await restart(self, component);
        throw new ComponentFailed(component, `exited: ${exit}`);
      }
      await logKeys(self).catch(() => undefined);
      if (components.includes('kube-apiserver')) self.hasShutdownDelay = members.length > 1;
      runWith(self, settings);
    },
    recovers: async () => served(self) !== undefined,
  };
}
