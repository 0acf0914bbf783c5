// A change in place on a member with real components.

import { stat } from 'node:fs/promises';
import type { Component, ComponentSettings } from '../../protocol/component-settings';
import type { AgentContext } from '../base/context';
import { NotReady } from '../base/errors';
import { ownSettings } from '../base/member-settings';
import { paths } from '../base/paths';
import { Etcd } from '../etcd/client';
import { isApiReady } from '../kubernetes/endpoint';
import { startKubelet } from '../kubernetes/kubelet';
import { followCas, renewKubeletCredentials } from './certificates';
import { ensureServingCertificate, writeManifest, writeSettings } from './files';
import { answers } from './health';
import { withoutIdleDelay } from './idle';
import { hasLeader } from './leader';
import type { SettingsMachine } from './reconfigure';
import { KUBELET_SECONDS, restart, startSeconds, within } from './restart';
import { dropWayBack, keepWayBack, takeWayBack } from './way-back';

export function settingsMachineOf(agent: AgentContext): SettingsMachine {
  const { files, host } = agent;
  /** The pods that a failed change had started. One of them may still be the one that answers. */
  const abandoned = new Set<string | undefined>();

  async function change(settings: ComponentSettings, components: Component[], patient: boolean): Promise<void> {
    const seconds = await startSeconds(agent, patient);
    const podsOf = (): Promise<(string | undefined)[]> =>
      Promise.all(components.map(async (each) => (await host.staticPod(each))?.id));
    // Asked first: while the API server restarts, the leaders lose their leases.
    const [led, earlier] = [await Promise.all(components.map((each) => hasLeader(agent, each))), await podsOf()];
    const { revisions } = await ownSettings(agent);
    await keepWayBack(agent);
    try {
      await writeSettings(agent, settings);
      await followCas(agent);
      await ensureServingCertificate(agent);
      for (const [index, component] of components.entries()) {
        agent.log(`Restarting ${component} with new settings.`);
        const write = (): Promise<void> => writeManifest(agent, component);
        const begin = component === 'kube-apiserver' ? () => withoutIdleDelay(agent, write) : write;
        await restart(agent, component, { begin, seconds, needsLeader: led[index] ?? false });
      }
      // The kubelet has the controller manager's CAs. It comes last, because it is what restarts the others.
      if (revisions.controllerManagerKeys !== settings.revisions.controllerManagerKeys) {
        await renewKubeletCredentials(agent);
        await startKubelet(agent);
      }
    } catch (error) {
      await takeWayBack(agent);
      for (const id of await podsOf()) if (!earlier.includes(id)) abandoned.add(id);
      throw error;
    }
    await dropWayBack(agent);
  }

  async function recovers(components: Component[]): Promise<boolean> {
    const works = async (each: Component): Promise<boolean> =>
      !abandoned.has((await host.staticPod(each))?.id) && answers(agent, each);
    const seconds = KUBELET_SECONDS + (await startSeconds(agent, false));
    return within(seconds, async () => (await Promise.all(components.map(works))).every(Boolean));
  }

  return {
    ...agent,
    async runningSettings() {
      if (!files.exists(paths.settingsServed)) throw new NotReady(`${agent.config.group} is still booting`);
      if (!files.exists(paths.apiServerManifest))
        throw new NotReady(`a restore or a roll has stopped ${agent.config.group}`);
      await takeWayBack(agent);
      return ownSettings(agent);
    },
    serves: (component, address) =>
      component === 'etcd' ? new Etcd(agent, address).hasQuorum() : isApiReady(agent, address),
    databaseBytes: async () => (await stat(files.path(`${paths.etcdData}/member/snap/db`))).size,
    change,
    recovers,
  };
}
