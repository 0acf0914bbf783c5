// The critical path of Slipway's design, for one seed's durations. It reads nothing of the workflows.
// Calls, polling and whatever the model gives no duration (a VPC, subnets, roles, add-ons) take no time here.
import type { Durations } from '../../local-cloud/endpoint/durations';
import { type Activity, activity, schedule } from './graph';
import { BALANCER, HEALTH_CHECK_SECONDS, loadBalancer, type Shape } from './shape';

function infrastructure({ zones, members, workerGroup }: Shape, duration: Durations): Activity[] {
  const group = (name: string, role: string): Activity =>
    activity(`${name} runs`, duration('groupLaunch', name) + duration('instanceRunning', name), `${role} profile`);
  return [
    ...zones.map((zone) => activity(`NAT in ${zone}`, duration('natGatewayCreate', zone))),
    activity('S3 endpoint', duration('vpcEndpointCreate', 's3')),
    // A load balancer has its name from the first call, so neither the record nor a certificate waits for it.
    activity('DNS record', duration('dnsChange', 'ChangeResourceRecordSets')),
    ...['control-plane', 'worker'].map((role) =>
      activity(`${role} profile`, duration('instanceProfile', `instance-profile/${role}`)),
    ),
    ...members.map(({ name }) => group(name, 'control-plane')),
    group(workerGroup, 'worker'),
  ];
}

/** A machine boots without a network, but downloads through its zone's gateway, or the S3 endpoint if that is staged. */
function installs({ zones, members, workerGroup, staged }: Shape, duration: Durations): Activity[] {
  const boot = (group: string): Activity =>
    activity(`${group} boots`, duration('instanceBoot', group), `${group} runs`);
  const install = (machine: string, group: string, zone: string): Activity =>
    activity(
      `${machine} installs`,
      duration('machineInstall', group),
      `${group} boots`,
      staged ? 'S3 endpoint' : `NAT in ${zone}`,
    );
  return [
    ...members.flatMap(({ name, zone }) => [
      boot(name),
      install(name, name, zone),
      activity(`${name} volume`, duration('volumeCreate', `etcd-volume/${name}`)),
      activity(`${name} is prepared`, 0, `${name} installs`, `${name} volume`),
    ]),
    boot(workerGroup),
    ...zones.map((zone) => install(`worker in ${zone}`, workerGroup, zone)),
  ];
}

/** A member that is prepared only after a majority has started joins as a learner instead. The quicker way is counted. */
function starts({ members }: Shape, duration: Durations, preparations: Activity[]): Activity[] {
  const ends = new Map(schedule(preparations).map(({ name, end }) => [name, end]));
  const prepared = members
    .map(({ name }) => `${name} is prepared`)
    .sort((a, b) => (ends.get(a) ?? 0) - (ends.get(b) ?? 0));
  // These durations go by the order in which members come.
  return prepared.map((after, index) => {
    const turn = `member ${index + 1}`;
    const mayBeLate = index > members.length / 2;
    const seconds = Math.min(duration('kubeadmInit', turn), mayBeLate ? duration('controlPlaneJoin', turn) : Infinity);
    return activity(turn, seconds, after);
  });
}

/** Until every node has joined and every member is a healthy target of the load balancer. */
export function createLimit(shape: Shape, duration: Durations): Activity[] {
  const preparations = [...infrastructure(shape, duration), ...installs(shape, duration)];
  const members = starts(shape, duration, preparations);
  const names = members.map(({ name }) => name);
  const majority = schedule([...preparations, ...members])
    .filter(({ name }) => names.includes(name))
    .sort((a, b) => a.end - b.end)
    .slice(0, Math.floor(names.length / 2) + 1)
    .map(({ name }) => name);
  const workerJoin = duration('workerJoin', shape.workerGroup);
  return [
    ...preparations,
    ...members,
    ...shape.zones.map((zone) => activity(`worker in ${zone}`, workerJoin, `worker in ${zone} installs`, ...majority)),
    ...loadBalancer(shape, duration),
    ...names.map((name) =>
      activity(`${name} is healthy`, HEALTH_CHECK_SECONDS, name, 'targets registered', 'load balancer'),
    ),
  ];
}

/** When the last member is a healthy target. A worker's join, a gateway or the record may end later. */
export function secondsUntilHealthy(limit: Activity[]): number {
  const checks = schedule(limit).filter(({ name }) => name.endsWith(' is healthy'));
  return Math.max(...checks.map(({ end }) => end));
}

/** Until the gateways are available, the load balancer is active, the record is in sync and the groups are at size. */
export function infrastructureLimit(shape: Shape, duration: Durations): Activity[] {
  return [...infrastructure(shape, duration), activity('load balancer', duration('loadBalancerCreate', BALANCER))];
}

/** Until nothing is left. Everything that takes time can be asked for at once, and a last backup is not counted. */
export function deleteLimit({ zones, members, workerGroup }: Shape, duration: Durations): Activity[] {
  const groups = [...members.map(({ name }) => name), workerGroup];
  const holders = [
    ...groups.map((name) => activity(`${name} machines`, duration('instanceTerminate', name))),
    ...zones.map((zone) => activity(`NAT in ${zone}`, duration('natGatewayDelete', zone))),
    activity('load balancer', duration('loadBalancerDelete', BALANCER)),
  ];
  return [
    ...holders,
    // The published time of a group's deletion includes ending its machines, so the two run side by side.
    ...groups.map((name) => activity(`${name} group`, duration('groupDelete', name))),
    activity('DNS record', duration('dnsChange', 'ChangeResourceRecordSets')),
    activity('network', 0, ...holders.map(({ name }) => name)),
  ];
}
