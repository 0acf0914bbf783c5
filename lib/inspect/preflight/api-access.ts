// The security groups and prefix lists that the spec lends to the load balancer.
import { DescribeManagedPrefixListsCommand } from '@aws-sdk/client-ec2';
import { ec2 } from '../../aws/ec2';
import { securityGroups } from '../../resources/network/kinds';
import { ifFound } from '../../resources/shared/create-once';
import { findEc2 } from '../../resources/shared/ec2-kind';
import { tryCheck } from './findings';
import type { Findings, PreflightInput } from './types';

export async function checkApiAccess({ spec, state }: PreflightInput, findings: Findings): Promise<void> {
  const vpcId = spec.network.vpcId ?? state.vpc?.id;
  for (const [index, id] of spec.api.securityGroups.entries()) {
    await tryCheck(findings, `the security group ${id}`, async () => {
      const group = await findEc2(securityGroups, id);
      if (group && group.item.VpcId === vpcId) return;
      const message = group ? `${id} is in ${group.item.VpcId}, not in the cluster's VPC` : `${id} does not exist`;
      findings.problems.push({ path: `spec.api.securityGroups[${index}]`, message });
    });
  }
  for (const [index, id] of spec.api.allowedCidrs.entries()) {
    if (!id.startsWith('pl-')) continue;
    await tryCheck(findings, `the prefix list ${id}`, async () => {
      const reply = await ifFound(ec2().send(new DescribeManagedPrefixListsCommand({ PrefixListIds: [id] })));
      if (!reply?.PrefixLists?.some(({ PrefixListId }) => PrefixListId === id)) {
        findings.problems.push({
          path: `spec.api.allowedCidrs[${index}]`,
          message: `the prefix list ${id} does not exist`,
        });
      }
    });
  }
}
