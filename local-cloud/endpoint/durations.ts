import { createHash } from 'node:crypto';
import { SHUTDOWN_DELAY_SECONDS } from '../../lib/protocol/component-settings';

export type Latency = 'none' | 'aws';

export interface Span {
  /** The least, median and greatest seconds under `--latency aws`. */
  aws: readonly [number, number, number];
  /** Seconds under `--latency none`: just long enough that a state which takes time is seen. */
  none: number;
  /** `published`: from others' logs of real AWS. `estimate`: our guess, at most bounded by a published figure. */
  basis: 'published' | 'estimate';
}

function published(least: number, median: number, greatest: number, none: number): Span {
  return { aws: [least, median, greatest], none, basis: 'published' };
}

function estimate(least: number, median: number, greatest: number, none: number): Span {
  return { aws: [least, median, greatest], none, basis: 'estimate' };
}

export const SPANS = {
  // Published Terraform logs: 10, 9, 5 and 2 samples.
  natGatewayCreate: published(83, 94, 121, 0.6),
  natGatewayDelete: published(20, 56, 79, 0.4),
  loadBalancerCreate: published(142, 153, 161, 0.6),
  loadBalancerDelete: published(40, 43.5, 47, 0.4),
  // kubernetes-sigs/aws-load-balancer-controller#1834 gives the range; health checks come on top.
  targetRegistration: published(90, 135, 180, 0.3),
  // aws/containers-roadmap#470: new connections go on for this long after a deregistration, and after a failed check.
  deregisteredTraffic: published(120, 120, 120, 0.6),
  unhealthyTraffic: published(30, 35, 40, 0),
  // 5 Terraform logs, which include ending the group's machines.
  groupDelete: published(81, 300, 397, 0.3),
  // daemonology.net, "EC2 boot time benchmarking", one run: running after 6 s, and SSH open 23 s later.
  instanceRunning: published(6, 6, 6, 0.2),
  instanceBoot: published(23, 23, 23, 0),
  instanceTerminate: estimate(30, 45, 60, 0.2),
  groupLaunch: estimate(2, 5, 10, 0),
  // eksctl-io/eksctl#8039: refused at 3 s, accepted at 34 s.
  instanceProfile: estimate(5, 8, 34, 0.8),
  // SDK ChangeResourceRecordSets: usually within 60 s.
  dnsChange: estimate(20, 35, 60, 0.4),
  vpcEndpointCreate: estimate(3, 6, 15, 0.2),
  // For a function to copy one program or image, of up to some 80 MB, from its maker to the bucket.
  stageFile: estimate(1, 3, 8, 0),
  volumeCreate: estimate(2, 4, 8, 0.3),
  readLag: estimate(0.1, 0.5, 2, 0.25),
  machineInstall: estimate(20, 30, 45, 0),
  kubeadmInit: estimate(30, 60, 90, 0),
  controlPlaneJoin: estimate(30, 60, 90, 0),
  // The part of that in which the agent holds the membership lock: a learner is added, starts, catches up and is promoted.
  etcdJoin: estimate(10, 15, 25, 0),
  // 10 published logs of kubeadm give 1.5, 3.5 and 36 s for an API server's start. The old one's end is taken as 4 s.
  componentRestart: estimate(5.5, 7.5, 40, 0.2),
  shutdownDelay: estimate(SHUTDOWN_DELAY_SECONDS, SHUTDOWN_DELAY_SECONDS, SHUTDOWN_DELAY_SECONDS, 0.3),
  // For the kubelet to notice a removed manifest and end its pod, or for the agent to kill one and see it stay down.
  componentStop: estimate(2, 3, 6, 0.1),
  workerJoin: estimate(5, 12.5, 20, 0),
  ssmRegistration: estimate(2, 5, 10, 0),
  ssmCommand: estimate(0.5, 1, 2, 0),
  lambdaColdStart: estimate(0.4, 0.6, 1, 0),
  lambdaInvoke: estimate(0.02, 0.03, 0.06, 0),
  stateTransition: estimate(0.02, 0.04, 0.08, 0),
} satisfies Record<string, Span>;

export type DurationKind = keyof typeof SPANS;

/**
 * Model seconds that one thing takes. `name` must be the same in every run and for every client: a zone, a member's
 * or group's name, a `slipway:resource` tag; never an id.
 */
export type Durations = (kind: DurationKind, name: string) => number;

/** A number in [0, 1) that depends only on its parts. */
export function draw(...parts: (string | number)[]): number {
  return createHash('sha256').update(JSON.stringify(parts)).digest().readUInt32BE() / 2 ** 32;
}

/** Half of the draws fall evenly between the least and the median, and half between the median and the greatest. */
export function seededDurations(latency: Latency, seed: number): Durations {
  return (kind, name) => {
    if (latency === 'none') return SPANS[kind].none;
    const [least, median, greatest] = SPANS[kind].aws;
    const position = 2 * draw(seed, kind, name);
    return position < 1 ? least + (median - least) * position : median + (greatest - median) * (position - 1);
  };
}
