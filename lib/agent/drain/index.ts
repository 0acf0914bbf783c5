// The `drain` verb.
import { setTimeout as delay } from 'node:timers/promises';
import { Failure, messageOf } from '../../failure';
import type { DrainArgs, Verbs } from '../../protocol/commands';
import type { LeaseCheck } from '../base/commands';
import type { AgentContext } from '../base/context';
import { NotReady } from '../base/errors';
import { ifFound, isUnavailable, KubeApi } from '../kubernetes/api';
import { instanceIdOf, type KubeNode } from '../kubernetes/objects';
import { Departures, isEmpty, notesOf, type Remains } from './departures';
import { clearMarks, nodePath, taintOutdated, unlessRefused } from './marks';
import { type Holdout, podName, podPath } from './pods';

const LONGEST_PAUSE_MS = 5_000;
const NAMED_PODS = 5;

const nodesOf = (nodes: KubeNode[], instanceIds: string[]): KubeNode[] =>
  nodes.filter((node) => instanceIds.includes(instanceIdOf(node) ?? node.metadata.name));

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

/** Gives what is left at the deadline. An API server that is away for a while does not move it. */
async function pollUntil(departures: Departures, deadline: number, checkLease: LeaseCheck): Promise<Remains[]> {
  let remains: Remains[] | undefined;
  for (let pause = 250; ; pause = Math.min(pause * 2, LONGEST_PAUSE_MS)) {
    try {
      remains = await departures.poll();
    } catch (error) {
      if (!isUnavailable(error) || (!remains && Date.now() >= deadline)) throw error;
    }
    if (remains && (remains.every(isEmpty) || Date.now() >= deadline)) return remains;
    await delay(Math.max(0, Math.min(pause, deadline - Date.now())));
    await checkLease();
  }
}

async function drain(
  agent: AgentContext,
  api: KubeApi,
  { instanceIds, timeoutSeconds, force, lease = 0, dueIds = [], goesAnyway }: DrainArgs,
  checkLease: LeaseCheck,
): Promise<Verbs['drain']['result']> {
  const deadline = Date.now() + timeoutSeconds * 1000;
  const nodes = await api.list<KubeNode>('/api/v1/nodes');
  const drained = nodesOf(nodes, instanceIds).map(({ metadata }) => metadata.name);
  const notes: string[] = [];
  const tainting = nodesOf(nodes, dueIds).map((node) =>
    unlessRefused(taintOutdated(api, node, lease), (why) => {
      notes[0] ??= `Evicted pods may land on machines that are due, for the cluster refused their taint: ${why}`;
    }),
  );
  await Promise.all(tainting);
  await Promise.all(drained.map((name) => ifFound(api.merge(nodePath(name), { spec: { unschedulable: true } }))));

  const remains = await pollUntil(new Departures(api, drained, goesAnyway ? undefined : lease), deadline, checkLease);
  const holdouts = remains.flatMap((each) => each.holdouts);
  if (holdouts.length > 0 && !force) throw timedOut(holdouts, timeoutSeconds);
  for (const { pod, reason } of holdouts) {
    await checkLease();
    agent.log(`Deleting the pod ${podName(pod)} by force: it ${reason}.`);
    await api.delete(podPath(pod));
  }
  notes.push(...remains.flatMap(notesOf));
  return notes.length > 0 ? { drained, notes } : { drained };
}

/** The machines stay, so they take traffic again. If this fails, a member's upkeep does it later. */
async function takeBack(agent: AgentContext, api: KubeApi, { lease = 0 }: DrainArgs): Promise<void> {
  try {
    await clearMarks(api, await api.list<KubeNode>('/api/v1/nodes'), lease);
  } catch (error) {
    agent.log(`Could not take the drain's marks off the nodes: ${messageOf(error)}`);
  }
}

export function drainNodes(
  agent: AgentContext,
  args: DrainArgs,
  checkLease: LeaseCheck,
): Promise<Verbs['drain']['result']> {
  return KubeApi.use(agent, async (api) => {
    try {
      return await drain(agent, api, args, checkLease);
    } catch (error) {
      // The workflow sends the command again.
      if (isUnavailable(error)) throw new NotReady(messageOf(error));
      if (!args.goesAnyway) await takeBack(agent, api, args);
      throw error;
    }
  });
}
