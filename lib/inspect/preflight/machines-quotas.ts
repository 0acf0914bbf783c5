import { type MachineGroup, machineGroups } from '../../spec/groups';
import { tryCheck } from './findings';
import type { TypeFacts } from './machines-types';
import type { Findings, PreflightInput } from './types';
import { heldBy, holdersOf, isStandard, NO_SURGE, readLimit, sizeOf, standing, sum, VCPU_QUOTAS } from './vcpus';

/** Compares what the groups add, at their minimum sizes, with what the account has free. */
export async function checkVcpuQuotas(input: PreflightInput, facts: TypeFacts, findings: Findings): Promise<void> {
  const groups = machineGroups(input.spec);
  const others = new Set(
    groups.filter(({ min }) => min > 0).flatMap((group) => group.instanceTypes.filter((type) => !isStandard(type))),
  );
  if (others.size > 0) findings.unchecked.push(`Did not check the vCPU quota of ${[...others].join(', ')}`);

  for (const quota of VCPU_QUOTAS) {
    const each = (count: (group: MachineGroup) => number): number[] =>
      groups.map((group) => sizeOf(quota, group, facts, count(group)));
    const wanted = sum(each(({ min }) => min));
    if (wanted === 0) continue;
    await tryCheck(findings, `the quota of ${quota.name}, ${quota.code}`, async () => {
      const holders = await holdersOf(quota);
      const own = heldBy(holders.filter(({ clusterId }) => clusterId === input.id));
      const limit = wanted > own ? await readLimit(quota, findings) : undefined;
      if (limit === undefined) return;
      const now = standing(quota, limit, heldBy(holders));
      const room = limit - heldBy(holders) + own;
      if (wanted > room) {
        const message = `${now}. The cluster needs ${wanted - own} more. Raise it in Service Quotas, or use fewer machines`;
        findings.problems.push({ path: input.spec.workers.length > 0 ? 'spec.workers' : 'spec.controlPlane', message });
        return;
      }
      if (sum(each(({ max }) => max)) > room)
        findings.notes.push(`${now}, so the groups cannot all grow to their maximum.`);
      // Groups are rolled one at a time.
      const least = each(({ min }) => min);
      const surged = each(({ min, rollingUpdate }) => min + Math.min(min, rollingUpdate.maxSurge));
      const short = wanted + Math.max(...surged.map((size, index) => size - (least[index] ?? 0))) - room;
      if (short > 0) {
        findings.notes.push(
          `${now}, which leaves no room to roll or upgrade the workers. Raise it to ${limit + short}, or give them ${NO_SURGE}.`,
        );
      }
    });
  }
}
