// The Retire workflow: one instance leaves its cluster. It takes no lease, and keeps its little state in its payload.

import { OperationFailed } from '../../engine/errors';
import { backoff } from '../../engine/pace';
import type { RetireStage } from '../../engine/stage-names';
import { findInstance, goneInstances, isHeld, releaseInstance } from '../../inspect/machines/instances';
import { log } from '../../log';
import { clusterGroups } from '../../resources/compute/cluster-groups';
import type { Group } from '../../resources/compute/instances';
import { readContextOf } from '../../resources/shared/blueprint';
import { done, type Outcome, pending, type ReadContext } from '../../resources/shared/resource';
import { seconds } from '../../spec/values/durations';
import { stackSettings } from '../../stack-settings';
import { type CommandMemo, followCommand } from '../../stages/shared/command';
import { getCluster } from '../../store/table/clusters';
import type { ClusterRecord } from '../../store/table/records';
import { startNamed } from './executions';
import type { StepEvent } from './step';

/** A Spot instance has two minutes from its warning, and a lifecycle hook at most two hours. */
const MAX_DRAIN_SECONDS = { spot: 100, other: 7_000 };
const MAX_WAIT_SECONDS = 20 * 60;

export interface RetireState {
  cluster: string;
  clusterId: string;
  instanceId: string;
  /** Tells this execution from others for the same instance. */
  occasion: string;
  waited?: number;
  memo?: CommandMemo;
  status?: 'done' | 'waiting';
  waitSeconds?: number;
  waitingFor?: string;
}

interface Look extends ReadContext {
  input: RetireState;
  clock: number;
  memo: CommandMemo;
  groups(): Promise<Group[]>;
}

/** The same occasion again starts nothing. */
export function startRetiring({ name, id }: ClusterRecord, instanceId: string, occasion: string): Promise<void> {
  const input: RetireState = { cluster: name, clusterId: id, instanceId, occasion };
  return startNamed(stackSettings().stateMachines.retire, `${id}-${instanceId}-${occasion}`, input);
}

/** An empty answer from EC2 must not cost an instance its drain, so its group is asked too. */
async function mayRunPods({ input: { instanceId }, groups }: Look): Promise<boolean> {
  const instance = await findInstance(instanceId);
  if (instance) return instance.State?.Name === 'running';
  return (await groups()).some(({ instances }) => instances.some(({ id }) => id === instanceId));
}

/** The instance goes whatever becomes of its drain, so a failed one is only logged. */
async function drain(look: Look): Promise<Outcome> {
  const { instanceId, occasion } = look.input;
  const limit = MAX_DRAIN_SECONDS[occasion === 'spot' ? 'spot' : 'other'];
  const timeoutSeconds = Math.min(seconds(look.cluster.spec.timeouts.drain), limit);
  if (look.clock > timeoutSeconds + 60 || !(await mayRunPods(look))) return done;
  const answer = await followCommand(look, look.memo, {
    idPrefix: `${instanceId}-${occasion}-drain`,
    verb: 'drain',
    args: () => ({ instanceIds: [instanceId], timeoutSeconds, force: false }),
    purpose: 'its pods to leave',
  });
  if (answer.status === 'failed') log.warn(answer.cause.message);
  return answer.status === 'pending' ? answer : done;
}

async function release(look: Look): Promise<Outcome> {
  const { instanceId } = look.input;
  const holding = (await look.groups()).find(({ instances }) =>
    instances.some((each) => each.id === instanceId && isHeld(each)),
  );
  if (holding) await releaseInstance(holding, instanceId);
  return !holding && (await goneInstances([instanceId])).length > 0 ? done : pending('the instance to be terminated');
}

function removeNode(look: Look): Promise<Outcome> {
  const { instanceId, occasion } = look.input;
  return followCommand(look, look.memo, {
    idPrefix: `${instanceId}-${occasion}-remove`,
    verb: 'remove-nodes',
    args: () => ({ instanceIds: [instanceId] }),
    purpose: 'its node to be removed',
  });
}

const STAGES: Record<RetireStage, (look: Look) => Promise<Outcome>> = {
  Drain: drain,
  'Release instance': release,
  'Remove node': removeNode,
};

export async function runRetireStep({ step, input }: StepEvent<RetireState>): Promise<RetireState> {
  const { cluster, clusterId, instanceId, occasion, waited = 0, memo = {} } = input;
  const base = { cluster, clusterId, instanceId, occasion };
  log.appendKeys({ cluster, clusterId, instanceId, step });
  const record = await getCluster(cluster);
  if (record?.id !== clusterId || record.doomed) return { ...base, status: 'done' };

  const context = readContextOf(record);
  const look = { ...context, input, memo, clock: waited, groups: () => clusterGroups(context) };
  const outcome = await STAGES[step as RetireStage](look);
  if (outcome.status === 'done') return { ...base, status: 'done' };
  if (outcome.status === 'failed') throw new OperationFailed(outcome.cause.message);
  if (step !== 'Drain' && waited > MAX_WAIT_SECONDS) {
    throw new OperationFailed(`Gave up waiting for ${outcome.waitingFor}. A later sweep tries again.`);
  }
  const waitSeconds = Math.min(15, 2 * backoff(waited));
  return {
    ...base,
    status: 'waiting',
    memo,
    waited: waited + waitSeconds,
    waitSeconds,
    waitingFor: outcome.waitingFor,
  };
}
