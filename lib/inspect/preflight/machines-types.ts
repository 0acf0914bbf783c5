// Instance types: whether they exist, fit together, are big enough, and are offered where they are wanted.
import {
  type _InstanceType,
  DescribeInstanceTypeOfferingsCommand,
  DescribeInstanceTypesCommand,
  type InstanceTypeInfo,
} from '@aws-sdk/client-ec2';
import { ec2 } from '../../aws/ec2';
import { isError } from '../../aws/errors';
import { filter } from '../../resources/shared/ec2-kind';
import { allPages, chunks } from '../../resources/shared/pages';
import type { MachineGroup } from '../../spec/groups';
import type { ResolvedImage } from '../../store/table/records';
import type { Findings } from './types';

export type Architecture = ResolvedImage['architecture'];
export type TypeFacts = Map<string, InstanceTypeInfo>;

/** kubeadm refuses a control plane with less. */
const MEMBER_MINIMUM = { vCpus: 2, memoryMiB: 1700 };
/** The kubelet, containerd and the network plugin do not fit in less. */
const WORKER_MEMORY_MIB = 1024;

export function typesPath({ path, role }: MachineGroup): string {
  return `${path}.${role === 'worker' ? 'instanceTypes' : 'instanceType'}`;
}

/** A type that the region does not have is left out. */
export async function describeTypes(names: string[]): Promise<TypeFacts> {
  const describe = async (some: string[]): Promise<InstanceTypeInfo[]> => {
    try {
      const described = await allPages(async (NextToken) => {
        const page = await ec2().send(
          new DescribeInstanceTypesCommand({ InstanceTypes: some as _InstanceType[], NextToken }),
        );
        return { items: page.InstanceTypes, next: page.NextToken };
      });
      // Only the error says that a type does not exist. One that the answer merely lacks is kept, with no facts.
      return some.map(
        (name) => described.find((info) => info.InstanceType === name) ?? { InstanceType: name as _InstanceType },
      );
    } catch (error) {
      // One unknown type fails the whole call.
      if (!isError(error, 'InvalidInstanceType', 'InvalidInstanceType.NotFound')) throw error;
      if (some.length === 1) return [];
      return (await Promise.all(chunks(some, Math.ceil(some.length / 2)).map(describe))).flat();
    }
  };
  const found = (await Promise.all(chunks([...new Set(names)], 100).map(describe))).flat();
  return new Map(found.map((info) => [info.InstanceType ?? '', info]));
}

/** Without EC2's word, the name tells: Graviton families have a `g` after their generation. */
function architectureOf(type: string, facts: TypeFacts | undefined): Architecture {
  const supported = facts?.get(type)?.ProcessorInfo?.SupportedArchitectures;
  return (supported ? supported.includes('arm64') : /^(a1\.|[a-z]+\d+g)/.test(type)) ? 'arm64' : 'x86_64';
}

/** The group's architecture, if its types exist and share one. */
export function checkTypes(
  group: MachineGroup,
  facts: TypeFacts | undefined,
  findings: Findings,
): Architecture | undefined {
  const refuse = (message: string): undefined => void findings.problems.push({ path: typesPath(group), message });
  const unknown = group.instanceTypes.filter((type) => facts && !facts.has(type));
  if (unknown.length > 0) return refuse(`this region has no instance type ${unknown.join(' or ')}`);

  const undescribed = group.instanceTypes.filter((type) => facts && !facts.get(type)?.VCpuInfo);
  if (undescribed.length > 0)
    findings.unchecked.push(`Could not check ${undescribed.join(', ')}: EC2 did not describe it`);

  const least = group.role === 'worker' ? { vCpus: 1, memoryMiB: WORKER_MEMORY_MIB } : MEMBER_MINIMUM;
  for (const type of group.instanceTypes) {
    const vCpus = facts?.get(type)?.VCpuInfo?.DefaultVCpus ?? least.vCpus;
    const memoryMiB = facts?.get(type)?.MemoryInfo?.SizeInMiB ?? least.memoryMiB;
    if (vCpus >= least.vCpus && memoryMiB >= least.memoryMiB) continue;
    const need = group.role === 'worker' ? 'A node needs' : `kubeadm needs ${least.vCpus} vCPUs and`;
    refuse(
      `${type} is too small, with ${vCpus} vCPU and ${memoryMiB} MiB. ${need} ${least.memoryMiB} MiB, which t3.medium has`,
    );
  }

  const architectures = new Set(group.instanceTypes.map((type) => architectureOf(type, facts)));
  if (architectures.size === 1) return [...architectures][0];
  const each = group.instanceTypes.map((type) => `${type} is ${architectureOf(type, facts)}`);
  return refuse(`a group has one image, so its types must share an architecture, but ${each.join(', ')}`);
}

/** A group needs at least one of its types in each of its zones. */
export async function checkOfferings(
  groups: { group: MachineGroup; zones: string[] }[],
  findings: Findings,
): Promise<void> {
  const types = [...new Set(groups.flatMap(({ group }) => group.instanceTypes))];
  if (types.length === 0) return;
  const offerings = await allPages(async (NextToken) => {
    const query = {
      LocationType: 'availability-zone' as const,
      Filters: [filter('instance-type', ...types)],
      NextToken,
    };
    const page = await ec2().send(new DescribeInstanceTypeOfferingsCommand(query));
    return { items: page.InstanceTypeOfferings, next: page.NextToken };
  });
  if (offerings.length === 0) {
    findings.unchecked.push('Could not check which zones offer the instance types: EC2 listed no offering');
    return;
  }
  const zonesOf = (type: string): string[] =>
    offerings.flatMap(({ InstanceType, Location }) => (InstanceType === type && Location ? [Location] : [])).sort();

  for (const { group, zones } of groups) {
    for (const zone of zones) {
      const lacking = group.instanceTypes.filter((type) => !zonesOf(type).includes(zone));
      if (lacking.length === 0) continue;
      const message = lacking
        .map((type) => `${type} is not offered in ${zone}. It is offered in ${zonesOf(type).join(', ') || 'no zone'}.`)
        .join(' ');
      if (lacking.length === group.instanceTypes.length) findings.problems.push({ path: typesPath(group), message });
      else findings.notes.push(`${message} The group ${group.name} uses its other types there.`);
    }
  }
}
