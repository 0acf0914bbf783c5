// How long AWS really takes, for the things whose durations the local cloud models.
import { setTimeout as delay } from 'node:timers/promises';
import { AutoScaling } from '@aws-sdk/client-auto-scaling';
import { EC2 } from '@aws-sdk/client-ec2';
import { ElasticLoadBalancingV2 } from '@aws-sdk/client-elastic-load-balancing-v2';
import { S3 } from '@aws-sdk/client-s3';
import { machinesPrefix } from '../../lib/protocol/layout';
import { CLUSTER_ID_TAG } from '../../lib/resources/shared/tags';
import { type DurationKind, SPANS } from '../../local-cloud/endpoint/durations';
import { markOf } from './audit';
import { Verdict } from './runner';

export const POLL_SECONDS = 5;
/** Two health checks and two looks. */
const SOON_SECONDS = 20;

/** Each is the time from the first sight of one state to the first sight of another. */
const CHANGES: [DurationKind, title: string, type: string, from: string, to: string][] = [
  ['natGatewayCreate', 'A NAT gateway is available', 'nat', 'pending', 'available'],
  ['loadBalancerCreate', 'A load balancer is active', 'balancer', 'provisioning', 'active'],
  [
    'targetRegistration',
    "A target is first checked, which includes the load balancer's own start",
    'target',
    'initial',
    'checked',
  ],
  ['instanceTerminate', 'An instance has ended', 'instance', 'shutting-down', 'terminated'],
  ['natGatewayDelete', 'A NAT gateway is deleted', 'nat', 'deleting', 'deleted'],
  ['groupDelete', 'An Auto Scaling group is deleted', 'group', 'Delete in progress', 'gone'],
];
/** The agent times these itself. */
const PHASES: [DurationKind, title: string, phase: string][] = [
  ['machineInstall', 'A machine has its binaries', 'install'],
  ['workerJoin', 'A worker has joined', 'join'],
];

/** The cluster's things, each as its type, its id and its state. */
async function statesOf(clusterId: string) {
  const [ec2, elb] = [new EC2(), new ElasticLoadBalancingV2()];
  const tagged = [{ Name: `tag:${CLUSTER_ID_TAG}`, Values: [clusterId] }];
  const [{ NatGateways }, { Reservations }, { AutoScalingGroups }, { LoadBalancers }, { TargetGroups }] =
    await Promise.all([
      ec2.describeNatGateways({ Filter: tagged }),
      ec2.describeInstances({ Filters: tagged }),
      new AutoScaling().describeAutoScalingGroups({ Filters: tagged }),
      elb.describeLoadBalancers({}),
      elb.describeTargetGroups({}),
    ]);
  const isOurs = (name: string) => name.includes(markOf(clusterId));
  const states = [
    ...NatGateways.map((each) => ['nat', each.NatGatewayId, each.State]),
    ...Reservations.flatMap((each) => each.Instances).map((each) => ['instance', each.InstanceId, each.State.Name]),
    ...AutoScalingGroups.map((each) => ['group', each.AutoScalingGroupName, each.Status ?? 'there']),
    ...LoadBalancers.filter((each) => isOurs(each.LoadBalancerName)).map((each) => [
      'balancer',
      each.LoadBalancerName,
      each.State.Code,
    ]),
  ];
  for (const { TargetGroupArn } of TargetGroups.filter((each) => isOurs(each.TargetGroupName))) {
    const { TargetHealthDescriptions } = await elb.describeTargetHealth({ TargetGroupArn });
    for (const { Target, TargetHealth } of TargetHealthDescriptions)
      states.push(['target', Target.Id, TargetHealth.State.replace(/^(un)?healthy$/, 'checked')]);
  }
  return states;
}

export class Durations {
  /** By `TYPE ID`: when each state was first seen. */
  private readonly sightings = new Map<string, Record<string, number>>();
  private phases = [];
  private isWatching = false;

  async watch(clusterId: string) {
    this.isWatching = true;
    // A look that fails only makes the figures coarser.
    for (; this.isWatching; await delay(POLL_SECONDS * 1000)) await this.look(clusterId).catch(() => undefined);
  }

  stop() {
    this.isWatching = false;
  }

  async look(clusterId: string) {
    const states = (await statesOf(clusterId)).map(([type, id, state]) => [`${type} ${id}`, state]);
    const gone = [...this.sightings].filter(
      ([key, seen]) => 'Delete in progress' in seen && !states.some(([listed]) => listed === key),
    );
    for (const [key, state] of [...states, ...gone.map(([key]) => [key, 'gone'])])
      this.sightings.set(key, { [state]: Date.now(), ...this.sightings.get(key) });
  }

  async readBoots(Bucket: string, clusterId: string) {
    const s3 = new S3();
    const { Contents = [] } = await s3.listObjectsV2({ Bucket, Prefix: machinesPrefix(clusterId) });
    for (const { Key } of Contents.filter((each) => each.Key.endsWith('/boot.json'))) {
      const { Body } = await s3.getObject({ Bucket, Key });
      this.phases = [...this.phases, ...JSON.parse(await Body.transformToString()).phases];
    }
  }

  private seenOf(type: string) {
    return [...this.sightings].filter(([key]) => key.startsWith(`${type} `)).map(([, seen]) => seen);
  }

  /** If registration began only once the balancer was active, a target would be `initial` for long after that. */
  judgeRegistration() {
    const lag =
      (Math.min(...this.seenOf('target').map(({ checked }) => checked ?? Infinity)) -
        this.seenOf('balancer')[0]?.active) /
      1000;
    if (!Number.isFinite(lag)) throw new Verdict('not run', 'The load balancer and its targets were not both seen.');
    const said = `The first target was checked ${Math.round(lag)} s after the load balancer was active.`;
    if (lag >= SPANS.targetRegistration.aws[0]) throw new Verdict('refuted', said);
    if (lag > SOON_SECONDS) throw new Verdict('not run', `${said} That settles nothing.`);
    return said;
  }

  rows() {
    const row = (kind: DurationKind, title: string, milliseconds: number[]) => ({
      title,
      model: SPANS[kind].aws,
      seconds: milliseconds.filter((each) => each >= 0).map((each) => Math.round(each / 1000)),
    });
    const lengthOf = ({ startedAt, endedAt }) => Date.parse(endedAt) - Date.parse(startedAt);
    return [
      ...CHANGES.map(([kind, title, type, from, to]) =>
        row(
          kind,
          title,
          this.seenOf(type).map((seen) => seen[to] - seen[from]),
        ),
      ),
      ...PHASES.map(([kind, title, phase]) =>
        row(kind, title, this.phases.filter(({ name }) => name === phase).map(lengthOf)),
      ),
    ];
  }
}
