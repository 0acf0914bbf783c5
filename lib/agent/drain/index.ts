// The `drain` verb.
import { setTimeout as delay } from 'node:timers/promises';
import { Failure, messageOf } from '../../failure';
import type { Verbs } from '../../protocol/commands';
import type { LeaseCheck } from '../base/commands';
import type { AgentContext } from '../base/context';
import { NotReady } from '../base/errors';
import { ifFound, isUnavailable, KubeApi } from '../kubernetes/api';
import { instanceIdOf, type KubeNode } from '../kubernetes/objects';
import { evictFrom, type Holdout, podPath } from './pods';

const LONGEST_PAUSE_MS = 5_000;
const NAMED_PODS = 5;

const nodePath = (name: string): string => `/api/v1/nodes/${name}`;

async function cordon(api: KubeApi, instanceIds: string[]): Promise<string[]> {
  const nodes = await api.list<KubeNode>('/api/v1/nodes');
  const names = nodes
    .filter((node) => instanceIds.includes(instanceIdOf(node) ?? node.metadata.name))
    .map((node) => node.metadata.name);
  await Promise.all(names.map((name) => ifFound(api.merge(nodePath(name), { spec: { unschedulable: true } }))));
  return names;
}

/** One pass of evictions. The node is read each time, because it may die or go meanwhile. */
async function holdoutsOn(api: KubeApi, name: string): Promise<Holdout[]> {
  const node = await ifFound(api.get<KubeNode>(nodePath(name)));
  if (!node) return [];
  const holdouts = await evictFrom(api, name);
  // With no kubelet to confirm it, no pod ever ends. Nor does one there count as healthy, so waiting protects nothing.
  const isDead = node.status.conditions?.some(({ type, status }) => type === 'Ready' && status === 'Unknown');
  return isDead ? [] : holdouts;
}

export function timedOut(holdouts: Holdout[], seconds: number): Failure {
  const named = holdouts
    .slice(0, NAMED_PODS)
    .map(
      ({ pod: { metadata, spec }, reason }) => `${metadata.namespace}/${metadata.name} on ${spec.nodeName} ${reason}`,
    );
  const more = holdouts.length > NAMED_PODS ? `; and ${holdouts.length - NAMED_PODS} more` : '';
  return new Failure(
    'DrainTimedOut',
    `The drain did not end within ${seconds} s: the pod ${named.join('; the pod ')}${more}.`,
    'The machine is kept, cordoned. Give the budget room or raise `timeouts.drain` and run the command again, or run it with `--force`.',
  );
}

/** Gives the pods that are left at the deadline. An API server that is away for a while does not move it. */
async function evictUntil(api: KubeApi, nodes: string[], deadline: number, checkLease: LeaseCheck): Promise<Holdout[]> {
  let holdouts: Holdout[] | undefined;
  for (let pause = 250; ; pause = Math.min(pause * 2, LONGEST_PAUSE_MS)) {
    try {
      holdouts = (await Promise.all(nodes.map((name) => holdoutsOn(api, name)))).flat();
    } catch (error) {
      if (!isUnavailable(error) || (!holdouts && Date.now() >= deadline)) throw error;
    }
    if (holdouts && (holdouts.length === 0 || Date.now() >= deadline)) return holdouts;
    await delay(Math.max(0, Math.min(pause, deadline - Date.now())));
    await checkLease();
  }
}

export function drainNodes(
  agent: AgentContext,
  { instanceIds, timeoutSeconds, force }: Verbs['drain']['args'],
  checkLease: LeaseCheck,
): Promise<Verbs['drain']['result']> {
  const deadline = Date.now() + timeoutSeconds * 1000;
  return KubeApi.use(agent, async (api) => {
    const drained = await cordon(api, instanceIds);
    const holdouts = await evictUntil(api, drained, deadline, checkLease);
    if (holdouts.length > 0 && !force) throw timedOut(holdouts, timeoutSeconds);
    for (const { pod, reason } of holdouts) {
      await checkLease();
      agent.log(`Deleting the pod ${pod.metadata.namespace}/${pod.metadata.name} by force: it ${reason}.`);
      await api.delete(podPath(pod));
    }
    return { drained };
  }).catch((error: unknown) => {
    throw isUnavailable(error) ? new NotReady(messageOf(error)) : error;
  });
}
