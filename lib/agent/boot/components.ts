// The phases of a member's boot that start its components.

import { isDeepStrictEqual } from 'node:util';
import { Failure } from '../../failure';
import {
  COMPONENTS,
  type Component,
  type ComponentSettings,
  KEY_SETTINGS,
  withSettings,
} from '../../protocol/component-settings';
import { hasAlarm } from '../../protocol/etcd-space';
import type { AgentContext } from '../base/context';
import { NotReady } from '../base/errors';
import { ownSettings, readWantedSettings } from '../base/member-settings';
import { paths } from '../base/paths';
import type { Progress } from '../base/progress';
import { followCas } from '../components/certificates';
import { ComponentFailed, lastWords } from '../components/exits';
import { ensureServingCertificate, writeManifest, writeSettings } from '../components/files';
import { firstSettings, startApiServer, withLargerQuota } from '../components/first-settings';
import { answers, keepsExitingWith } from '../components/health';
import { SETTINGS_LOCK } from '../components/reconfigure';
import { noteStartTime } from '../components/restart';
import { takeWayBack } from '../components/way-back';
import { Etcd } from '../etcd/client';
import { endOldPods } from '../kubernetes/kubelet';

const START_SECONDS = 600;

/** The member's own, with the cluster's present keys, and the spec's quota if that is larger. It can do without the spec's. */
async function ownWithRoom(agent: AgentContext): Promise<ComponentSettings> {
  const own = await ownSettings(agent);
  return readWantedSettings(agent)
    .then((wanted) => withLargerQuota(withSettings(own, wanted, KEY_SETTINGS), wanted))
    .catch(() => own);
}

/** After a reboot the member keeps the settings that it served with. A boot that failed chooses afresh, but for etcd. */
async function settingsToBootWith(agent: AgentContext): Promise<ComponentSettings> {
  if (agent.files.exists(paths.settingsServed)) return ownWithRoom(agent);
  const first = await firstSettings(agent);
  if (!agent.files.exists(paths.etcdManifest)) return first;
  return withSettings(first, await ownWithRoom(agent), ['etcdQuotaMiB']);
}

export function prepareSettings(agent: AgentContext, progress: Progress): Promise<void> {
  return agent.alone(SETTINGS_LOCK, async () => {
    await takeWayBack(agent);
    const settings = await settingsToBootWith(agent);
    await writeSettings(agent, settings);
    progress.hasQuota(settings.values.etcdQuotaMiB);
  });
}

/** No node can register with a full etcd. Once the quota has been raised, the boot ends, to start again with it. */
export async function giveUpForRoom(agent: AgentContext): Promise<void> {
  if (!hasAlarm((await new Etcd(agent).state()).alarms, 'NOSPACE')) return;
  const [{ values }, roomier] = [await ownSettings(agent), await ownWithRoom(agent)];
  if (roomier.values.etcdQuotaMiB === values.etcdQuotaMiB) return;
  const message = `etcd is full at its quota of ${values.etcdQuotaMiB} MiB.`;
  throw new Failure('EtcdFull', message, 'The boot starts again by itself, with the larger quota.');
}

/**
 * Fails, with the component's own words, if it keeps exiting. Otherwise gives the words of its last exit, if it had one.
 * `replaced` is a pod that is on its way out.
 */
export async function requireNoExits(
  { host }: AgentContext,
  component: Component,
  since: number,
  replaced?: string,
): Promise<string | undefined> {
  const pod = await host.staticPod(component);
  // Logs outlast a reboot.
  if (!pod?.lastExit || pod.id === replaced || pod.lastExit.startedAt < since) return undefined;
  const words = keepsExitingWith(pod);
  if (words) throw new ComponentFailed(component, `keeps exiting: ${words}`);
  return lastWords(pod.lastExit.output);
}

async function untilApiServerStarted(agent: AgentContext, progress: Progress, replaced?: string): Promise<void> {
  const since = Date.now();
  await progress.wait('the API server', START_SECONDS, async () => {
    if (await answers(agent, 'kube-apiserver')) return true;
    const exit = await requireNoExits(agent, 'kube-apiserver', since, replaced);
    if (exit) throw new NotReady(`it exited: ${exit}`);
    return false;
  });
}

async function startWith(agent: AgentContext, progress: Progress, settings?: ComponentSettings): Promise<void> {
  const { files, host } = agent;
  const [manifest, pod] = [await files.textIfAny(paths.apiServerManifest), await host.staticPod('kube-apiserver')];
  await agent.alone(SETTINGS_LOCK, async () => {
    if (settings && !isDeepStrictEqual(settings, await ownSettings(agent))) {
      await writeSettings(agent, settings);
      await followCas(agent);
      await ensureServingCertificate(agent);
    }
    await files.remove(paths.fencedManifest);
    await Promise.all(COMPONENTS.filter((each) => each !== 'etcd').map((each) => writeManifest(agent, each)));
  });
  if (settings) progress.tries(settings.revisions);
  const isReplaced = manifest !== (await files.text(paths.apiServerManifest));
  if (manifest && isReplaced) await endOldPods(agent, 'kube-apiserver');
  await untilApiServerStarted(agent, progress, isReplaced ? pod?.id : undefined);
}

/** A machine that has served never tries other settings by itself. */
export async function startControlPlane(agent: AgentContext, progress: Progress): Promise<void> {
  if (agent.files.exists(paths.settingsServed)) return startWith(agent, progress);
  await startApiServer(agent, await ownSettings(agent), (settings) => startWith(agent, progress, settings));
  await noteStartTime(agent);
  await agent.files.write(paths.settingsServed, '');
}
