// Whether a group could launch a machine now. What it launches with was checked once, and may have gone since.
import type { Permission } from '../../aws/permission';
import { keys } from '../../protocol/layout';
import { subnetsOf } from '../../resources/compute/placement';
import { actions } from '../../resources/identity/documents';
import { findProfile } from '../../resources/identity/instance-profile';
import { profileName } from '../../resources/identity/names';
import { existing } from '../../resources/identity/objects';
import { listBucket } from '../../resources/identity/permissions';
import { together } from '../../resources/shared/pages';
import { anywhere } from '../../resources/shared/permissions';
import type { Blueprint, ReadContext } from '../../resources/shared/resource';
import type { MachineGroup } from '../../spec/groups';
import type { StackSettings } from '../../stack-settings';
import type { Bucket } from '../../store/bucket/bucket';
import { noFindings, tryCheck } from './findings';
import { keyPermissions, memberKeyFailures } from './keys';
import { checkSecurityGroups, checkVolumeKeys } from './machines-borrowed';
import { launchProblem } from './machines-images';
import { checkTargetGroups } from './machines-target-groups';
import { checkOfferings } from './machines-types';
import type { Problem } from './types';

/** Members share their settings, so one of them stands for all. */
const onePerPool = (groups: MachineGroup[]): MachineGroup[] => [
  ...new Map(groups.map((group) => [group.pool, group])).values(),
];

/** It looks twice, because a copy that is taken for lost makes an apply replace every machine. */
export async function hasAgent(bucket: Bucket, clusterId: string, agentSha256: string): Promise<boolean> {
  const isListed = async (): Promise<boolean> =>
    (await existing(bucket, keys.agent(clusterId, agentSha256))).length > 0;
  return (await isListed()) || isListed();
}

/** One for each pool whose stored image cannot be launched, with the way out. It throws if EC2 does not say. */
export async function lostImages(
  { name, resolved }: Pick<Blueprint, 'name' | 'resolved'>,
  groups: MachineGroup[],
): Promise<(Problem & { pool: string })[]> {
  const ids = [...new Set(groups.flatMap(({ pool }) => resolved.images[pool]?.id ?? []))];
  const problems = new Map(await together(ids.map(async (id) => [id, await launchProblem(id)] as const)));
  return onePerPool(groups).flatMap(({ pool, path }) => {
    const image = resolved.images[pool];
    const problem = image && problems.get(image.id);
    if (!problem) return [];
    const remedy =
      image.source === image.id
        ? 'Give it another image in the spec, and apply that'
        : `Move to the newest ${image.source} with \`slipway roll ${name} --update-image\`, or \`apply --update-image\``;
    const message = `${pool} can launch no machine: its image, ${image.id}, ${problem}. ${remedy}`;
    return [{ pool, path: `${path}.image`, message }];
  });
}

/** For members only. The keys that a spec names are checked with the spec. */
export async function lostKeys(context: ReadContext, groups: MachineGroup[]): Promise<Problem[]> {
  const member = groups.find(({ role }) => role === 'control-plane');
  if (!member) return [];
  return (await memberKeyFailures(context)).map(({ message }) => ({
    path: member.path,
    message: `no member could start: ${message}`,
  }));
}

async function lostProfiles(pools: MachineGroup[]): Promise<Problem[]> {
  const problems: Problem[] = [];
  for (const { instanceProfile, path } of pools) {
    if (!instanceProfile) continue;
    const hasRole = async (): Promise<boolean> =>
      Boolean((await findProfile(profileName(instanceProfile)))?.Roles?.length);
    if ((await hasRole()) || (await hasRole())) continue;
    const message = `the instance profile ${instanceProfile} does not exist, or has no role`;
    problems.push({ path: `${path}.instanceProfile`, message });
  }
  return problems;
}

async function lostAgent({ bucket, cluster }: ReadContext): Promise<Problem[]> {
  if (await hasAgent(bucket, cluster.id, cluster.resolved.agentSha256)) return [];
  return [{ path: 'spec', message: "the cluster's copy of the agent is missing. `slipway apply` stores another" }];
}

/** For an operation that ends these groups' machines, and has no preflight to check all this. */
export async function checkLaunchable(context: ReadContext, groups: MachineGroup[]): Promise<Problem[]> {
  const { cluster, state } = context;
  const pools = onePerPool(groups);
  const zoned = groups.map((group) => ({ group, zones: subnetsOf(cluster, group).map(({ zone }) => zone) }));
  const findings = noFindings();
  const lost = [lostImages(cluster, groups), lostKeys(context, groups), lostProfiles(pools), lostAgent(context)];
  await together<unknown>([
    ...lost,
    checkVolumeKeys(cluster, findings),
    checkSecurityGroups({ spec: cluster.spec, state }, pools, findings),
    checkTargetGroups({ ...cluster, state }, pools, findings),
    tryCheck(findings, 'which zones offer the instance types', () => checkOfferings(zoned, findings)),
  ]);
  const theirs = findings.problems.filter(({ path }) => pools.some((pool) => path.startsWith(`${pool.path}.`)));
  return [...(await Promise.all(lost)).flat(), ...theirs].map(({ path, message }) => ({ path, message }));
}

export function launchablePermissions(stack: StackSettings): Permission[] {
  return [
    anywhere(
      ...actions('ec2', 'DescribeImages DescribeInstanceTypeOfferings DescribeSecurityGroups'),
      'elasticloadbalancing:DescribeTargetGroups',
      'iam:GetInstanceProfile',
      'kms:DescribeKey',
    ),
    ...keyPermissions,
    listBucket(stack),
  ];
}
