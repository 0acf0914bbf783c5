import { sleepsThroughWindows } from '../calendar';
import type { Finding } from '../problems';
import type { ClusterSpec } from '../schema';
import { seconds } from '../values/durations';
import { isExactVersion, minorOf } from '../versions';
import { finding } from './shared';

/** Two sweeps, at their default interval. */
const SHORTEST_WINDOW_SECONDS = 600;

const fieldsOf = (line: string): string => line.trim().split(/\s+/).join(' ');

export function* calendarFindings({ schedule }: ClusterSpec): Iterable<Finding> {
  if (!schedule) return;
  const { stop, start } = schedule;
  if (!stop && !start) yield finding(['schedule'], 'needs stop, start or both');
  if (stop && start && fieldsOf(stop) === fieldsOf(start))
    yield finding(['schedule', 'start'], 'is the same as schedule.stop, so the cluster would never stop');
}

export function* calendarWarnings(spec: ClusterSpec, now: Date): Iterable<Finding> {
  const { schedule, maintenance, kubernetesVersion: version } = spec;
  if (schedule && maintenance && sleepsThroughWindows(schedule, maintenance, now)) {
    const message = 'opens only while the schedule has the cluster stopped, and a stopped cluster is not updated';
    yield finding(['maintenance', 'start'], message);
  }
  if (maintenance && seconds(maintenance.length) < SHORTEST_WINDOW_SECONDS)
    yield finding(
      ['maintenance', 'length'],
      'is so short that it may fall between two sweeps, and only a sweep acts on it',
    );
  if (maintenance?.autoUpdate === 'patch' && version && isExactVersion(version)) {
    const message = `takes no patch release while kubernetesVersion names one. Write "${minorOf(version)}" there`;
    yield finding(['maintenance', 'autoUpdate'], message);
  }
}
