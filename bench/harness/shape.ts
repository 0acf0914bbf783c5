// What the floors and the limits both know of a cluster.
import type { Durations } from '../../local-cloud/endpoint/durations';
import { type Activity, activity } from './graph';

/** A cluster with a NAT gateway in each zone, one public load balancer and a Route 53 record. */
export interface Shape {
  zones: string[];
  members: { name: string; zone: string }[];
  /** One group, with machines in every zone. */
  workerGroup: string;
  /** Its targets begin to register only once the load balancer is active. */
  lateRegistration?: boolean;
  /** Another cluster has put what its machines download in the bucket. */
  staged?: boolean;
}

/** SDK CreateTargetGroup: a target needs at least two passed checks, at least five seconds apart. */
export const HEALTH_CHECK_SECONDS = 5;
export const BALANCER = 'load-balancer/public';
export const TARGET_GROUP = 'target-group/public';

/** Addresses can be registered before their machines exist. */
export function loadBalancer({ lateRegistration }: Shape, duration: Durations): Activity[] {
  const registration = duration('targetRegistration', TARGET_GROUP);
  return [
    activity('load balancer', duration('loadBalancerCreate', BALANCER)),
    activity('targets registered', registration, ...(lateRegistration ? ['load balancer'] : [])),
  ];
}
