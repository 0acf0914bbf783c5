// Whether this member's components work, by their own health checks and by how their processes have ended.
import { COMPONENTS, type Component } from '../../protocol/component-settings';
import type { ComponentStatus } from '../../protocol/reports';
import type { AgentContext } from '../base/context';
import type { StaticPodState } from '../base/host';
import { httpsStatus } from '../base/probe';
import { Etcd } from '../etcd/client';
import { isApiReady } from '../kubernetes/endpoint';
import { isOwnFault, lastWords } from './exits';

const PORTS = { 'kube-controller-manager': 10257, 'kube-scheduler': 10259 };
/** A process that ran for longer than this did start, whatever ended it. */
const SHORT_RUN_MS = 120_000;
/** The kubelet waits up to five minutes between starts. A run that began longer ago than this has lasted. */
const NEXT_START_MS = SHORT_RUN_MS + 360_000;
/** One that exits only once it leads answers its health check while it waits for the lease. */
const PROBATION_MS = 45_000;

export async function answers(agent: AgentContext, component: Component): Promise<boolean> {
  if (component === 'etcd') return new Etcd(agent).hasQuorum();
  if (component === 'kube-apiserver') return isApiReady(agent, agent.identity.address);
  // These two make a certificate of their own at each start, which nothing can verify. No secret is sent.
  const request = { host: '127.0.0.1', port: PORTS[component], path: '/healthz', rejectUnauthorized: false };
  return (await httpsStatus(request)) === 200;
}

/** The component's last words, if it has been started again at least twice and gave up soon each time by its own fault. */
export function keepsExitingWith(pod: StaticPodState | undefined): string | undefined {
  if (!pod?.lastExit || pod.restarts < 2 || Date.now() - pod.startedAt > NEXT_START_MS) return undefined;
  const { startedAt, endedAt, output } = pod.lastExit;
  const words = lastWords(output);
  return endedAt - startedAt < SHORT_RUN_MS && isOwnFault(words) ? words : undefined;
}

async function statusOf(agent: AgentContext, name: Component, isAnswering: boolean): Promise<ComponentStatus> {
  const pod = await agent.host.staticPod(name);
  const isOnProbation = name in PORTS && pod !== undefined && Date.now() - pod.startedAt < PROBATION_MS;
  if (isAnswering && !isOnProbation) return { name, healthy: true };
  const words = keepsExitingWith(pod);
  if (words) return { name, healthy: false, keepsExiting: true, problem: `keeps exiting: ${words}` };
  if (isAnswering) return { name, healthy: true };
  if (!pod) return { name, healthy: false, problem: 'is not running' };
  const exit = pod.lastExit && Date.now() - pod.lastExit.endedAt < SHORT_RUN_MS ? pod.lastExit : undefined;
  const problem = `fails its health check${exit ? `, and last exited with: ${lastWords(exit.output)}` : ''}`;
  return { name, healthy: false, problem };
}

/** `known` has the answers of those that were asked a moment ago. */
export function componentStatuses(
  agent: AgentContext,
  known: Partial<Record<Component, boolean>>,
): Promise<ComponentStatus[]> {
  return Promise.all(
    COMPONENTS.map(async (name) => statusOf(agent, name, known[name] ?? (await answers(agent, name)))),
  );
}
