// The account's quotas of vCPUs, and what counts against them.
import { type Instance, paginateDescribeInstances } from '@aws-sdk/client-ec2';
import { ec2 } from '../../aws/ec2';
import { filter } from '../../resources/shared/ec2-kind';
import { CLUSTER_ID_TAG, tagMap } from '../../resources/shared/tags';
import { type MachineGroup, onDemandAmong, onDemandShare } from '../../spec/groups';
import { describeTypes, type TypeFacts } from './machines-types';
import { limitOf } from './network-quotas';
import type { Findings } from './types';

export interface VcpuQuota {
  spot: boolean;
  code: string;
  name: string;
}

export const VCPU_QUOTAS: VcpuQuota[] = [
  { spot: false, code: 'L-1216C47A', name: 'On-Demand standard vCPUs' },
  { spot: true, code: 'L-34B43A08', name: 'Spot standard vCPUs' },
];

export const NO_SURGE = '`rollingUpdate: {maxSurge: 0, maxUnavailable: 1}`';

export interface Holder {
  id: string;
  clusterId?: string;
  vCpus: number;
}

export const sum = (numbers: number[]): number => numbers.reduce((total, each) => total + each, 0);
export const heldBy = (holders: Holder[]): number => sum(holders.map(({ vCpus }) => vCpus));

/** Accelerated, high-memory and some other families have quotas of their own. */
export const isStandard = (type: string): boolean => /^([acdhimrtz]|im|is)\d/.test(type);

const vCpusOf = (facts: TypeFacts, type = ''): number => facts.get(type)?.VCpuInfo?.DefaultVCpus ?? 0;

/** How many of this many machines of the group count against the quota. */
export function machinesAgainst({ spot }: VcpuQuota, group: MachineGroup, count: number): number {
  if (!group.instanceTypes.every(isStandard)) return 0;
  const onDemand = onDemandAmong(count, onDemandShare(group));
  return spot ? count - onDemand : onDemand;
}

/** The least that this many machines of the group take of the quota. */
export function sizeOf(quota: VcpuQuota, group: MachineGroup, facts: TypeFacts, count: number): number {
  const machines = machinesAgainst(quota, group, count);
  return machines && machines * Math.min(...group.instanceTypes.map((type) => vCpusOf(facts, type)));
}

async function runningInstances(): Promise<Instance[]> {
  const found: Instance[] = [];
  const query = { Filters: [filter('instance-state-name', 'pending', 'running')], MaxResults: 500 };
  for await (const page of paginateDescribeInstances({ client: ec2() }, query)) {
    found.push(...(page.Reservations ?? []).flatMap((each) => each.Instances ?? []));
  }
  return found;
}

/** The account's instances that count against the quota. */
export async function holdersOf({ spot }: VcpuQuota): Promise<Holder[]> {
  const listed = await runningInstances();
  // One empty answer does not show that the account runs nothing.
  const counted = (listed.length > 0 ? listed : await runningInstances()).filter(
    ({ InstanceType = '', InstanceLifecycle }) => isStandard(InstanceType) && (InstanceLifecycle === 'spot') === spot,
  );
  const facts = await sizedTypes(counted.flatMap(({ InstanceType }) => InstanceType ?? []));
  return counted.map(({ InstanceId = '', InstanceType, Tags }) => ({
    id: InstanceId,
    clusterId: tagMap(Tags)[CLUSTER_ID_TAG],
    vCpus: vCpusOf(facts, InstanceType),
  }));
}

/** Asks again if an answer left a type out, which would otherwise count as no vCPUs. */
export async function sizedTypes(names: string[]): Promise<TypeFacts> {
  const facts = await describeTypes(names);
  return [...facts.values()].every(({ VCpuInfo }) => VCpuInfo) ? facts : describeTypes(names);
}

/** Nothing if AWS gives no value, which is then among the findings. */
export async function readLimit({ code, name }: VcpuQuota, findings: Findings): Promise<number | undefined> {
  const limit = (await limitOf({ service: 'ec2', code })) ?? (await limitOf({ service: 'ec2', code }));
  if (limit === undefined)
    findings.unchecked.push(`Could not check the quota of ${name}: AWS gives no value for ${code}`);
  return limit;
}

export function standing({ name, code }: VcpuQuota, limit: number, used: number): string {
  return `The quota of ${name} (ec2 ${code}) is ${limit}, and ${used} are in use`;
}
