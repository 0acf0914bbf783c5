// The least that each operation can take with one seed's durations, in any design. It reads nothing of the workflows.
// Calls, polling, snapshots and whatever else the model gives no duration take no time here.
import type { DurationKind, Durations } from '../../local-cloud/endpoint/durations';
import { type Activity, activity } from './graph';
import { HEALTH_CHECK_SECONDS, loadBalancer, type Shape, TARGET_GROUP } from './shape';

/** The load balancer and its targets. Machines are left out: a design may find ways to have them ready by then. */
export function createFloor(shape: Shape, duration: Durations): Activity[] {
  return [
    ...loadBalancer(shape, duration),
    activity('healthy', HEALTH_CHECK_SECONDS, 'targets registered', 'load balancer'),
  ];
}

/** Each after the one before it. */
function inTurn(activities: Activity[]): Activity[] {
  return activities.map((each, index) => ({
    ...each,
    after: activities
      .slice(0, index)
      .slice(-1)
      .map(({ name }) => name),
  }));
}

const NEW_MACHINE: DurationKind[] = ['groupLaunch', 'instanceRunning', 'instanceBoot', 'machineInstall'];

/** A member that stops serving gets connections for a while yet, and must answer them. */
const traffic = (member: string, duration: Durations): Activity =>
  activity(`${member} unhealthyTraffic`, duration('unhealthyTraffic', TARGET_GROUP));

/** Members go one at a time, each after the machine that has its address and volume. Then all workers go at once. */
export function rollFloor({ members, workerGroup }: Shape, duration: Durations): Activity[] {
  const steps = (group: string, kinds: DurationKind[]): Activity[] =>
    kinds.map((kind) => activity(`${group} ${kind}`, duration(kind, group)));
  return inTurn([
    ...members.flatMap(({ name }) => [
      traffic(name, duration),
      ...steps(name, ['instanceTerminate', ...NEW_MACHINE, 'controlPlaneJoin']),
    ]),
    ...steps(workerGroup, [...NEW_MACHINE, 'workerJoin']),
  ]);
}

/** API servers restart one at a time, and no connection is refused. */
export function reconfigureFloor({ members }: Shape, duration: Durations): Activity[] {
  return inTurn([
    ...members.flatMap(({ name }) => [
      traffic(name, duration),
      activity(`${name} restarts`, duration('componentRestart', `${name} kube-apiserver`)),
    ]),
    activity('healthy', HEALTH_CHECK_SECONDS),
  ]);
}

/** All members start from the backup side by side, on the machines that they have. */
export function restoreFloor({ members }: Shape, duration: Durations): Activity[] {
  const starts = members.map((_, index) => `member ${index + 1}`);
  return [
    ...starts.map((name) => activity(name, duration('kubeadmInit', name))),
    activity('healthy', HEALTH_CHECK_SECONDS, ...starts),
  ];
}
