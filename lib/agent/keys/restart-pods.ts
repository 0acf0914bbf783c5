// The verb `restart-pods`. Members outlast a rotation, so their pods are evicted to get the new CA and new tokens.
import { setTimeout as delay } from 'node:timers/promises';
import { Failure } from '../../failure';
import type { Verbs } from '../../protocol/commands';
import type { LeaseCheck } from '../base/commands';
import type { AgentContext } from '../base/context';
import { timedOut } from '../drain';
import { evictAll, type Pod, podName, podPath, podsOn } from '../drain/pods';
import { KubeApi } from '../kubernetes/api';

const PAUSE_MS = 1_000;

type Verb = Verbs['restart-pods'];

const ownerOf = ({ metadata }: Pod): string | undefined =>
  metadata.ownerReferences?.find(({ controller }) => controller)?.kind;

async function restart(
  api: KubeApi,
  node: string,
  args: Verb['args'],
  checkLease: LeaseCheck,
): Promise<Verb['result']> {
  const deadline = Date.now() + args.timeoutSeconds * 1000;
  // A static pod's owner is its Node, and it can have no token.
  const pods = (await podsOn(api, node)).filter((pod) => ownerOf(pod) !== 'Node');
  const chosen = pods.filter(ownerOf).map(({ metadata }) => metadata.uid);
  for (; ; await delay(PAUSE_MS)) {
    await checkLease();
    const left = (await podsOn(api, node)).filter(({ metadata }) => chosen.includes(metadata.uid));
    if (left.length === 0) break;
    const holdouts = await evictAll(api, left);
    if (Date.now() < deadline) continue;
    if (!args.force) {
      const hint =
        'Give the budget room or raise `timeouts.drain` and run the command again, or run it with `--force`.';
      throw new Failure('DrainTimedOut', timedOut(holdouts, args.timeoutSeconds).message, hint);
    }
    for (const { pod } of holdouts) await api.delete(podPath(pod));
    break;
  }
  return { restarted: chosen.length, unowned: pods.filter((pod) => !ownerOf(pod)).map(podName) };
}

export function restartPods(agent: AgentContext, args: Verb['args'], checkLease: LeaseCheck): Promise<Verb['result']> {
  return KubeApi.useOrWait(agent, (api) => restart(api, args.instanceId, args, checkLease));
}
