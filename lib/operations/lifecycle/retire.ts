// The Retire workflow: one instance leaves its cluster. It takes no lease, and keeps its little state in its payload.

import { isDenied } from '../../aws/errors';
import { beginInvocation, throttledCalls } from '../../aws/invocation';
import type { Permission } from '../../aws/permission';
import { outcomeOfError } from '../../engine/causes';
import { nameForRetry, StageFailed } from '../../engine/errors';
import { backoff } from '../../engine/pace';
import { isAsleep } from '../../inspect/record/sleep';
import { log } from '../../log';
import { clusterGroups } from '../../resources/compute/cluster-groups';
import { readContextOf } from '../../resources/shared/blueprint';
import type { Outcome } from '../../resources/shared/resource';
import type { StackSettings } from '../../stack-settings';
import { stackSettings } from '../../stack-settings';
import type { CommandMemo } from '../../stages/shared/command';
import type { RetireStage } from '../../stages/shared/retirement';
import { getCluster } from '../../store/table/clusters';
import type { ClusterRecord } from '../../store/table/records';
import { onTable } from '../../store/table/table';
import { startNamed } from './executions';
import type { StateEvent } from './payload';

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
  throttled?: Record<string, number>;
}

/** The same occasion again starts nothing. */
export function startRetiring({ name, id }: ClusterRecord, instanceId: string, occasion: string): Promise<void> {
  const input: RetireState = { cluster: name, clusterId: id, instanceId, occasion };
  return startNamed(stackSettings().stateMachines.retire, `${id}-${instanceId}-${occasion}`, input);
}

/** Nobody can run a retirement again, so only a denial ends it at once. Step Functions retries what is thrown. */
function outcomeOrRetry({ name }: RetireStage, error: unknown): Outcome {
  const outcome = outcomeOfError(name, error);
  if (outcome.status === 'failed' && !isDenied(error)) throw error;
  return outcome;
}

async function runStage(stage: RetireStage, input: RetireState): Promise<RetireState> {
  const { cluster, clusterId, instanceId, occasion, waited = 0, memo = {} } = input;
  const base = { cluster, clusterId, instanceId, occasion };
  log.appendKeys({ cluster, clusterId, instanceId, step: stage.name });
  const record = await getCluster(cluster);
  if (record?.id !== clusterId || record.doomed || isAsleep(record)) return { ...base, status: 'done' };

  const context = readContextOf(record);
  const outcome = await stage
    .poll({ ...context, instanceId, occasion, memo, clock: waited, groups: () => clusterGroups(context) })
    .catch((error: unknown) => outcomeOrRetry(stage, error));
  if (outcome.status === 'done') return { ...base, status: 'done' };
  if (outcome.status === 'failed') throw new StageFailed(outcome.cause);
  const { waitingFor } = outcome;
  if (!stage.hasOwnDeadline && waited > MAX_WAIT_SECONDS) {
    const message = `Gave up waiting for ${waitingFor}.`;
    throw new StageFailed({ code: 'TimedOut', message, hint: 'A later sweep tries again.' });
  }
  const waitSeconds = Math.min(15, 2 * backoff(waited));
  return { ...base, status: 'waiting', memo, waited: waited + waitSeconds, waitSeconds, waitingFor };
}

export function retireHandler(stages: RetireStage[]): (event: StateEvent<RetireState>) => Promise<RetireState> {
  return async ({ step, input }) => {
    const stage = stages.find(({ name }) => name === step);
    if (!stage) throw new Error(`Retire has no stage named "${step}".`);
    beginInvocation(step);
    return { ...(await runStage(stage, input).catch(nameForRetry)), throttled: throttledCalls() };
  };
}

export function retirePermissions(stages: RetireStage[], stack: StackSettings): Permission[] {
  return [onTable(stack, 'GetItem'), ...stages.flatMap((stage) => stage.permissions(stack))];
}
