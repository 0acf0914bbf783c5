// What a roll or a restart waits for, before it takes a member away and after it is back.
import type { TaskContext } from '../../engine/task';
import { targetFailures } from '../../inspect/validation';
import { etcdFailures } from '../../inspect/validation/machines';
import { few } from '../../phrases';
import type { MemberStatus } from '../../protocol/reports';
import { done, type Outcome, pending } from '../../resources/shared/resource';
import { type MachineGroup, memberGroups } from '../../spec/groups';
import { untilStatus } from './command';
import { nodesReady } from './nodes';

/** Every member votes, is a Ready node, and serves through the load balancer. */
export function controlPlaneWell(context: TaskContext): Promise<Outcome> {
  const members = memberGroups(context.cluster.spec);
  return untilStatus(context, async (status) => {
    const failures = [...etcdFailures(members, status), ...(await targetFailures(context))];
    if (failures.length === 0) return nodesReady(context, members, status);
    return pending(`a healthy control plane: ${few(failures.map(({ message }) => message))}`);
  });
}

/** The other members keep the quorum without this one. */
export function othersVote(context: TaskContext, member: MachineGroup, old: string): Promise<Outcome> {
  const others = memberGroups(context.cluster.spec).filter(({ name }) => name !== member.name);
  const judge = (status: MemberStatus): Outcome => {
    const failures = etcdFailures(others, status);
    return failures.length > 0 ? pending(`the other members: ${few(failures.map(({ message }) => message))}`) : done;
  };
  return untilStatus(context, judge, [old]);
}
