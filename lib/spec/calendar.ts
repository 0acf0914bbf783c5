// What a spec's schedule and maintenance window mean at a given time. Pure.
import type { ClusterSpec } from './schema';
import { cronOf, lastFiring, nextFiring } from './values/cron';
import { seconds } from './values/durations';

export type Schedule = NonNullable<ClusterSpec['schedule']>;
export type Maintenance = NonNullable<ClusterSpec['maintenance']>;

export interface Trigger {
  action: 'stop' | 'start';
  at: Date;
}

/** Of two triggers at one time, the later in this list counts. */
const ACTIONS = ['stop', 'start'] as const;
const YEAR_MS = 52 * 7 * 86_400_000;
/** Of each line. A schedule with more in a year is judged by its first weeks. */
const MAX_FIRINGS = 400;

function triggersOf(schedule: Schedule, timesOf: (line: string) => (Date | undefined)[]): Trigger[] {
  return ACTIONS.flatMap((action) => {
    const line = schedule[action];
    return line ? timesOf(line).flatMap((at) => (at ? [{ action, at }] : [])) : [];
  }).sort((a, b) => a.at.getTime() - b.at.getTime());
}

export function lastTrigger(schedule: Schedule, now: Date): Trigger | undefined {
  return triggersOf(schedule, (line) => [lastFiring(line, schedule.timeZone, now)]).at(-1);
}

/** When the schedule next asks for this. */
export function nextTime(schedule: Schedule, action: Trigger['action'], now: Date): Date | undefined {
  const line = schedule[action];
  return line ? nextFiring(line, schedule.timeZone, now) : undefined;
}

/** The part of the coming year in which the cluster runs. Nothing if it goes by what people do, for lack of one line. */
export function awakeShare(schedule: Schedule, now: Date): number | undefined {
  if (!schedule.stop || !schedule.start) return undefined;
  let end = now.getTime() + YEAR_MS;
  // In UTC, since daylight saving gives back in autumn the hour that it takes in spring.
  const utc = { ...schedule, timeZone: 'UTC' };
  const triggers = triggersOf(utc, (line) => {
    const times = cronOf(line, 'UTC').nextRuns(MAX_FIRINGS, now);
    end = Math.min(end, times[MAX_FIRINGS - 1]?.getTime() ?? end);
    return times;
  });
  let [awake, last] = [0, { action: lastTrigger(utc, now)?.action, time: now.getTime() }];
  for (const { action, at } of [...triggers, { action: undefined, at: new Date(end) }]) {
    const time = Math.min(at.getTime(), end);
    if (last.action !== 'stop') awake += time - last.time;
    last = { action, time };
  }
  return awake / (end - now.getTime());
}

/** When the window that is open now began. */
export function openWindow({ start, length, timeZone }: Maintenance, now: Date): Date | undefined {
  const opened = lastFiring(start, timeZone, now);
  return opened && now.getTime() < opened.getTime() + seconds(length) * 1000 ? opened : undefined;
}

/** Whether the schedule has the cluster asleep through each of the next ten windows. */
export function sleepsThroughWindows(schedule: Schedule, { start, length, timeZone }: Maintenance, now: Date): boolean {
  const isAsleep = (opened: Date): boolean =>
    lastTrigger(schedule, opened)?.action === 'stop' &&
    (nextTime(schedule, 'start', opened)?.getTime() ?? 0) >= opened.getTime() + seconds(length) * 1000;
  return cronOf(start, timeZone).nextRuns(10, now).every(isAsleep);
}
