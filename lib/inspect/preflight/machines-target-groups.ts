// The user's own target groups. Auto Scaling ends every machine that it cannot register with one.
import { DescribeTargetGroupsCommand, type TargetGroup } from '@aws-sdk/client-elastic-load-balancing-v2';
import { elbv2 } from '../../aws/elbv2';
import { emptyAnswer, unless } from '../../aws/errors';
import type { MachineGroup } from '../../spec/groups';
import { checkListed } from './machines-listed';
import type { Findings, PreflightInput } from './types';

async function findTargetGroup(arn: string): Promise<TargetGroup | undefined> {
  const command = new DescribeTargetGroupsCommand({ TargetGroupArns: [arn] });
  const reply = await unless(elbv2().send(command), 'TargetGroupNotFound');
  if (reply && !reply.TargetGroups?.length) throw emptyAnswer('DescribeTargetGroups');
  return reply?.TargetGroups?.[0];
}

export async function checkTargetGroups(
  { spec, state, stack }: Pick<PreflightInput, 'spec' | 'state' | 'stack'>,
  pools: MachineGroup[],
  findings: Findings,
): Promise<void> {
  const vpcId = spec.network.vpcId ?? state.vpc?.id;
  await checkListed(pools, 'targetGroupArns', findings, async (arn) => {
    const [region, accountId] = arn.split(':').slice(3);
    if (region !== stack.region || accountId !== stack.accountId)
      return `is not in the account ${stack.accountId} and the region ${stack.region}`;
    const found = await findTargetGroup(arn);
    if (!found) return 'does not exist';
    if (found.TargetType !== 'instance') return `has targets of type ${found.TargetType}, not instance`;
    return found.VpcId === vpcId ? undefined : `is in ${found.VpcId}, not in the cluster's VPC`;
  });
}
