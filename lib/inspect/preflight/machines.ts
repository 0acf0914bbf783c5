// The machines' half of preflight: what they run and where, and whether the account and the stack allow them.
import type { Permission } from '../../aws/permission';
import { AGENT_FEATURES } from '../../protocol/agent-features';
import { subnetsOf } from '../../resources/compute/placement';
import { deployedAgent } from '../../resources/identity/agent-bundle';
import { actions } from '../../resources/identity/documents';
import { listBucket } from '../../resources/identity/permissions';
import { together } from '../../resources/shared/pages';
import { anywhere, regionalArn } from '../../resources/shared/permissions';
import { machineGroups, memberGroups, subnetsOfGroup } from '../../spec/groups';
import type { StackSettings } from '../../stack-settings';
import type { ResolvedMachines, ResolvedNetwork, ResolvedSubnet } from '../../store/table/records';
import { noFindings, tryCheck } from './findings';
import { hasAgent } from './launchable';
import { checkSecurityGroups, checkVolumeKeys } from './machines-borrowed';
import { imageParameterPermission, resolveImages } from './machines-images';
import { checkProfiles } from './machines-profiles';
import { checkVcpuQuotas } from './machines-quotas';
import { checkBuckets, checkPolicies } from './machines-rules';
import { checkTargetGroups } from './machines-target-groups';
import { checkOfferings, checkTypes, describeTypes, type TypeFacts } from './machines-types';
import { type Agent, agentTakenBack, exactVersion, heldVersionsOf } from './machines-version';
import type { Findings, PreflightInput } from './types';

export interface MachinesResult extends Findings {
  /** Absent if there are problems. */
  machines?: ResolvedMachines;
}

/** Without a network, as when that has problems of its own, it makes the checks that need none. It writes nothing. */
export async function resolveMachines(input: PreflightInput, network?: ResolvedNetwork): Promise<MachinesResult> {
  const { spec, stack, resolved } = input;
  const findings = noFindings();
  const groups = machineGroups(spec);
  const pools = groups.filter(({ memberIndex }) => !memberIndex);
  const subnets = network?.subnets ?? [];
  const memberSubnets = placeMembers(input, subnets);

  const checkHardware = async (): Promise<ResolvedMachines['images']> => {
    let facts: TypeFacts | undefined;
    await tryCheck(findings, 'the instance types', async () => {
      facts = await describeTypes(groups.flatMap((group) => group.instanceTypes));
    });
    const sound = pools.flatMap((group) => {
      const architecture = checkTypes(group, facts, findings);
      return architecture ? [{ group, architecture }] : [];
    });
    const zoned = sound.map(({ group }) => {
      const places = groups
        .filter(({ pool }) => pool === group.pool)
        .flatMap((each) => subnetsOf({ spec, resolved: { subnets, memberSubnets } }, each));
      if (subnets.length > 0 && places.length === 0) {
        findings.problems.push({
          path: group.path,
          message: "none of the cluster's subnets is in this group's zones and subnets",
        });
      }
      return { group, zones: [...new Set(places.map(({ zone }) => zone))] };
    });
    const images = resolveImages(input, sound, findings);
    await together<unknown>([
      images,
      tryCheck(findings, 'which zones offer the instance types', () => checkOfferings(zoned, findings)),
      ...(facts ? [checkVcpuQuotas(input, facts, findings)] : []),
    ]);
    return images;
  };

  checkBuckets(input, findings);
  const version = exactVersion(input, findings);
  const images = checkHardware();
  const borrowedRoles = checkProfiles(input, pools, findings);
  await together<unknown>([
    version,
    images,
    borrowedRoles,
    checkPolicies(input, findings),
    checkVolumeKeys(input, findings),
    checkSecurityGroups(input, pools, findings),
    checkTargetGroups(input, pools, findings),
  ]);

  const kubernetesVersion = await version;
  const heldVersions = kubernetesVersion ? await heldVersionsOf(input, kubernetesVersion, findings) : undefined;
  if (!kubernetesVersion || findings.problems.length > 0) return findings;
  return {
    ...findings,
    machines: {
      kubernetesVersion,
      ...(heldVersions && { heldVersions }),
      ...(await agentOf(input, kubernetesVersion)),
      ...((spec.api.auditLogs?.cloudWatch || resolved?.hasShippedAuditLog) && { hasShippedAuditLog: true }),
      issuerUrl: resolved?.issuerUrl || `${stack.issuerBaseUrl}/${input.id}`,
      images: await images,
      memberSubnets,
      borrowedRoles: await borrowedRoles,
    },
  };
}

/** A placed member stays where it is. A new one goes to the zone that has the fewest. */
function placeMembers({ spec, resolved }: PreflightInput, subnets: ResolvedSubnet[]): Record<string, string> {
  const members = memberGroups(spec).map(({ name }) => name);
  const chosen = new Map(
    members.map((name) => [name, subnets.find((each) => each.name === resolved?.memberSubnets?.[name])]),
  );
  const candidates = subnetsOfGroup(
    spec,
    { zones: spec.controlPlane.zones, subnets: spec.controlPlane.subnets },
    subnets,
  );
  const crowd = ({ zone }: ResolvedSubnet): number => [...chosen.values()].filter((each) => each?.zone === zone).length;
  for (const name of members) {
    if (!chosen.get(name)) chosen.set(name, candidates.toSorted((a, b) => crowd(a) - crowd(b))[0]);
  }
  return Object.fromEntries([...chosen].flatMap(([name, subnet]) => (subnet ? [[name, subnet.name]] : [])));
}

/** A redeploy replaces no machine: the agent moves only when machines are replaced anyway, or when its copy is missing. */
async function agentOf(input: PreflightInput, kubernetesVersion: string): Promise<Agent> {
  const { id, spec, resolved, updateImage, imagePools, bucket, stack } = input;
  // All machines share one agent, so a roll of only some would leave the others outdated.
  const updatesAll = updateImage && machineGroups(spec).every(({ pool }) => imagePools?.includes(pool) ?? true);
  const kept = resolved?.kubernetesVersion === kubernetesVersion ? resolved : agentTakenBack(input, kubernetesVersion);
  if (kept && !updatesAll && (await hasAgent(bucket, id, kept.agentSha256))) {
    return { agentSha256: kept.agentSha256, agentFeatures: kept.agentFeatures };
  }
  // A plan runs in a function that has no agent, and knows only its hash.
  const agentSha256 = (await deployedAgent())?.sha256 ?? stack.agentSha256 ?? resolved?.agentSha256 ?? '';
  return { agentSha256, agentFeatures: [...AGENT_FEATURES] };
}

export function machinePreflightPermissions(stack: StackSettings): Permission[] {
  const table = regionalArn(stack, 'dynamodb', `table/${stack.table}`);
  return [
    anywhere(
      ...actions(
        'ec2',
        'DescribeImages DescribeInstances DescribeInstanceTypeOfferings DescribeInstanceTypes DescribeSecurityGroups',
      ),
      ...actions('servicequotas', 'GetAWSDefaultServiceQuota GetServiceQuota'),
      ...actions('iam', 'GetInstanceProfile GetPolicy'),
      'elasticloadbalancing:DescribeTargetGroups',
      'kms:DescribeKey',
    ),
    imageParameterPermission(stack),
    { actions: actions('dynamodb', 'BatchGetItem GetItem Query'), resources: [table, `${table}/index/*`] },
    listBucket(stack),
  ];
}
