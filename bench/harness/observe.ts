// When things came to be, seen from outside the tool that makes them.
// Each function gives a moment of the wall clock. A poll adds up to one model second to it.

import { instanceArn, keys } from '../../lib/protocol/layout';
import type { BootReport } from '../../lib/protocol/reports';
import { CLUSTER_ID_TAG } from '../../lib/spec/values/terms';
import { readCallLog } from '../../local-cloud/endpoint/call-log';
import { type BenchCloud, until } from './cloud';
import { SHAPE, WORKERS } from './cluster';

const MACHINES = SHAPE.members.length + WORKERS;

/** Nothing here is undone once it holds, so one condition is watched at a time, which spares the emulator. */
async function allHold(cloud: BenchCloud, conditions: Record<string, () => Promise<boolean>>): Promise<number> {
  for (const [what, holds] of Object.entries(conditions)) await until(what, 1000 / cloud.timeScale, holds);
  return Date.now();
}

async function instancesInService({ aws }: BenchCloud, clusterId?: string): Promise<string[]> {
  const Filters = clusterId ? [{ Name: `tag:${CLUSTER_ID_TAG}`, Values: [clusterId] }] : undefined;
  const { AutoScalingGroups = [] } = await aws.autoScaling.describeAutoScalingGroups({ Filters });
  return AutoScalingGroups.flatMap(({ Instances = [] }) => Instances)
    .filter(({ LifecycleState }) => LifecycleState === 'InService')
    .flatMap(({ InstanceId }) => InstanceId ?? []);
}

/** Route 53 lists no changes, so the id comes from the call log. */
async function recordIsInSync({ aws, callLog }: BenchCloud): Promise<boolean> {
  const Id = readCallLog(callLog).findLast(({ action }) => action === 'ChangeResourceRecordSets')?.created;
  return Id !== undefined && (await aws.route53.getChange({ Id })).ChangeInfo?.Status === 'INSYNC';
}

/** The account must hold this one cluster only. */
export async function infrastructureStands(cloud: BenchCloud): Promise<Record<'butForRecord' | 'whole', number>> {
  const { ec2, elbv2 } = cloud.aws;
  const butForRecord = await allHold(cloud, {
    'the load balancer to be active': async () =>
      (await elbv2.describeLoadBalancers({})).LoadBalancers?.[0]?.State?.Code === 'active',
    'the NAT gateways to be available': async () =>
      (await ec2.describeNatGateways({})).NatGateways?.filter(({ State }) => State === 'available').length ===
      SHAPE.zones.length,
    'the groups to be at size': async () => (await instancesInService(cloud)).length === MACHINES,
  });
  return { butForRecord, whole: await allHold(cloud, { 'the record to be in sync': () => recordIsInSync(cloud) }) };
}

export async function targetGroups({ aws }: BenchCloud): Promise<string[]> {
  const { TargetGroups = [] } = await aws.elbv2.describeTargetGroups({});
  return TargetGroups.flatMap(({ TargetGroupArn }) => TargetGroupArn ?? []);
}

/** `others` are the target groups that were there before the cluster. */
export async function targetsAreHealthy(cloud: BenchCloud, others: string[]): Promise<number> {
  const { elbv2 } = cloud.aws;
  const TargetGroupArn = await until('a target group', 5_000, async () =>
    (await targetGroups(cloud)).find((arn) => !others.includes(arn)),
  );
  return allHold(cloud, {
    'every member to be a healthy target': async () => {
      const { TargetHealthDescriptions = [] } = await elbv2.describeTargetHealth({ TargetGroupArn });
      const healthy = TargetHealthDescriptions.filter(({ TargetHealth }) => TargetHealth?.State === 'healthy');
      return healthy.length === SHAPE.members.length;
    },
  });
}

/** By the times in the machines' own reports, which can be read afterwards. */
export async function lastNodeJoined(cloud: BenchCloud, clusterId: string): Promise<number> {
  const read = (id: string): Promise<BootReport | undefined> =>
    cloud.bucket.readJson<BootReport>(keys.boot(clusterId, instanceArn(cloud.stack, id)));
  const reports = await Promise.all((await instancesInService(cloud, clusterId)).map(read));
  const ends = reports.flatMap((report) => (report?.status === 'done' ? [Date.parse(report.updatedAt)] : []));
  if (ends.length !== MACHINES) throw new Error(`Only ${ends.length} of ${MACHINES} machines have joined.`);
  return Math.max(...ends);
}
