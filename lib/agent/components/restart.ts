// Seeing one component through a restart with other settings.
import { setTimeout as delay } from 'node:timers/promises';
import type { Component } from '../../protocol/component-settings';
import type { AgentContext } from '../base/context';
import type { StaticPodState } from '../base/host';
import { paths } from '../base/paths';
import { GRACE_SECONDS } from '../kubernetes/kubeadm-config';
import { ComponentFailed, isOwnFault, lastWords } from './exits';
import { answers } from './health';
import { watchForSteadyLeader } from './leader';

const POLL_MS = 500;
/** For the old process to end, and the kubelet to start the next. */
export const KUBELET_SECONDS = GRACE_SECONDS + 60;
/** For a process that runs and does not answer. With the way back, the old settings serve again within a minute. */
const START_SECONDS = 35;
const PATIENT_SECONDS = 300;
/** The last leader's lease has to run out first. */
const LEADER_SECONDS = 90;
const MEASURED = `${paths.state}/api-server-start-seconds`;

/** Notes how long this machine's API server took to start, so that a slow machine is not taken for a bad setting. */
export async function noteStartTime({ host, files }: AgentContext): Promise<void> {
  const pod = await host.staticPod('kube-apiserver');
  if (pod && !files.exists(MEASURED)) await files.write(MEASURED, String((Date.now() - pod.startedAt) / 1000));
}

export async function startSeconds({ files }: AgentContext, patient: boolean): Promise<number> {
  const measured = Math.min(PATIENT_SECONDS, 3 * Number((await files.textIfAny(MEASURED)) ?? 0));
  return Math.ceil(Math.max(patient ? PATIENT_SECONDS : START_SECONDS, measured));
}

export async function within(seconds: number, check: () => Promise<boolean>): Promise<boolean> {
  for (const deadline = Date.now() + seconds * 1000; Date.now() < deadline; await delay(POLL_MS)) {
    if (await check()) return true;
  }
  return false;
}

export interface Restart {
  /** Writes the manifest. */
  begin(): Promise<void>;
  seconds: number;
  /** It had a leader before, and so must have one afterwards. */
  needsLeader: boolean;
}

/** Ends once a new process of the component works. Throws `ComponentFailed` as soon as it exits by its own fault. */
export async function restart(agent: AgentContext, component: Component, how: Restart): Promise<void> {
  const { host } = agent;
  const before = await host.staticPod(component);
  const since = Date.now();
  await how.begin();

  let exit: string | undefined;
  // Until the kubelet has acted, the old process is the one that answers.
  const isNew = (pod?: StaticPodState): pod is StaticPodState => pod !== undefined && pod.id !== before?.id;
  const runs = async (): Promise<boolean> => {
    const pod = await host.staticPod(component);
    if (!isNew(pod)) return false;
    if (pod.lastExit && pod.lastExit.startedAt >= since) exit = lastWords(pod.lastExit.output);
    if (exit && isOwnFault(exit)) throw new ComponentFailed(component, `exited: ${exit}`);
    return true;
  };
  const require = async (seconds: number, check: () => Promise<boolean>, otherwise: string): Promise<void> => {
    if (await within(seconds, async () => (await runs()) && (await check()) && runs())) return;
    throw new ComponentFailed(component, `${otherwise} within ${seconds} s${exit ? `, and exited: ${exit}` : ''}`);
  };

  await require(Math.max(KUBELET_SECONDS, how.seconds), async () => true, 'was not started by the kubelet');
  await require(how.seconds, () => answers(agent, component), 'did not pass its health check');
  if (how.needsLeader) await require(LEADER_SECONDS, watchForSteadyLeader(agent, component), 'had no lasting leader');
}
