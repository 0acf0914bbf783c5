import {
  DeregisterTargetsCommand,
  DescribeTargetHealthCommand,
  RegisterTargetsCommand,
  type TargetDescription,
  type TargetHealthDescription,
} from '@aws-sdk/client-elastic-load-balancing-v2';
import { elbv2 } from '../../aws/elbv2';
import { emptyAnswer } from '../../aws/errors';
import type { Permission } from '../../aws/permission';
import { memberGroups } from '../../spec/groups';
import { ifFound } from '../shared/create-once';
import { API_PORT, type Scheme, schemesOf } from '../shared/endpoints';
import { together } from '../shared/pages';
import { anywhere } from '../shared/permissions';
import type { ReadContext } from '../shared/resource';
import { elbActions } from './elb';

export interface MemberHealth {
  scheme: Scheme;
  member: string;
  address?: string;
  /** ELB's state, `unregistered`, or `missing` if there is no target group. Only `healthy` is healthy. */
  state: string;
  reason?: string;
}

export const targetHealthPermission: Permission = anywhere(...elbActions('DescribeTargetHealth'));

export async function describeTargets(
  TargetGroupArn: string,
  Targets?: TargetDescription[],
): Promise<TargetHealthDescription[]> {
  return (
    (await elbv2().send(new DescribeTargetHealthCommand({ TargetGroupArn, Targets }))).TargetHealthDescriptions ?? []
  );
}

/** An empty listing is not believed. Asked by address, ELB answers for each, also for one that is not registered. */
async function healthOf(arn: string, addresses: string[]): Promise<TargetHealthDescription[]> {
  const listed = await describeTargets(arn);
  if (listed.length > 0 || addresses.length === 0) return listed;
  const asked = await describeTargets(
    arn,
    addresses.map((Id) => ({ Id, Port: API_PORT })),
  );
  if (asked.length === 0) throw emptyAnswer("a look-up of the members' targets");
  return asked.filter(({ TargetHealth }) => TargetHealth?.Reason !== 'Target.NotRegistered');
}

/** Every member, as every load balancer sees it. As a rule, one call for each load balancer. */
export async function targetHealth({
  cluster,
  state,
}: Pick<ReadContext, 'cluster' | 'state'>): Promise<MemberHealth[]> {
  const members = memberGroups(cluster.spec).map(({ name }) => ({
    member: name,
    address: state[`network-interface/${name}`]?.address?.toString(),
  }));
  const addresses = members.flatMap(({ address }) => address ?? []);
  const byScheme = schemesOf(cluster.spec).map(async (scheme) => {
    const arn = state[`target-group/${scheme}`]?.id;
    const targets = arn ? await ifFound(healthOf(arn, addresses)) : undefined;
    return members.map(({ member, address }): MemberHealth => {
      if (!targets) return { scheme, member, address, state: 'missing', reason: 'the target group does not exist' };
      const target = address ? targets.find(({ Target }) => Target?.Id === address) : undefined;
      if (!target) return { scheme, member, address, state: 'unregistered' };
      const { State = 'unknown', Description, Reason } = target.TargetHealth ?? {};
      return { scheme, member, address, state: State, reason: Description ?? Reason };
    });
  });
  return (await together(byScheme)).flat();
}

/** Takes a member out of every load balancer, or puts it back. Safe to repeat. */
export async function setMemberRegistered(
  { cluster, state }: Pick<ReadContext, 'cluster' | 'state'>,
  member: string,
  registered: boolean,
): Promise<void> {
  const Id = state[`network-interface/${member}`]?.address?.toString();
  for (const scheme of schemesOf(cluster.spec)) {
    const TargetGroupArn = state[`target-group/${scheme}`]?.id;
    if (!Id || !TargetGroupArn) continue;
    const input = { TargetGroupArn, Targets: [{ Id, Port: API_PORT }] };
    if (registered) await elbv2().send(new RegisterTargetsCommand(input));
    else await elbv2().send(new DeregisterTargetsCommand(input));
  }
}
