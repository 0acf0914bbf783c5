// Whether a cluster is stopped, and what its schedule asks for. Pure.
import { Refusal } from '../../failure';
import { lastTrigger, type Trigger } from '../../spec/calendar';
import type { ClusterRecord } from '../../store/table/records';

type Sleeper = Pick<ClusterRecord, 'lifecycle'>;

/** It is stopped, wholly or in part, and no start has begun. Nothing may launch or repair a machine. */
export const isAsleep = ({ lifecycle: { sleep } }: Sleeper): boolean => sleep !== undefined && !sleep.waking;

/** Also after a start that did not finish, and after a stop that ended before it had recorded anything. */
export const canBeStarted = ({ lifecycle, phase, changedBy }: ClusterRecord): boolean =>
  lifecycle.sleep !== undefined || (phase === 'failed' && changedBy?.kind === 'stop');

/** To follow the cluster's name. */
export function asleepWords({ name, phase }: ClusterRecord): string {
  return `is ${phase === 'failed' ? 'partly stopped' : 'stopped'}. Run \`slipway start ${name}\` first`;
}

export function refuseIfAsleep(record: ClusterRecord, hint = ''): void {
  if (isAsleep(record)) throw new Refusal(409, 'ClusterStopped', `${record.name} ${asleepWords(record)}.`, hint);
}

/** The schedule's newest trigger, unless the cluster is as that asks, or has been stopped or started since. */
export function dueTrigger(record: ClusterRecord, now: Date = new Date()): Trigger | undefined {
  const { spec, phase, scheduledUpTo = record.createdAt } = record;
  const trigger = spec.schedule && lastTrigger(spec.schedule, now);
  if (!trigger || trigger.at.toISOString() <= scheduledUpTo) return undefined;
  return (trigger.action === 'stop' ? phase !== 'stopped' : canBeStarted(record)) ? trigger : undefined;
}
