// Giving one member the spec's settings in place.

import type { Permission } from '../../aws/permission';
import type { TaskContext } from '../../engine/task';
import { groupsOf } from '../../inspect/machines/instances';
import { readStatuses } from '../../inspect/machines/reports';
import { type MemberSettings, memberSettings, settingsInScope } from '../../inspect/machines/restarts';
import { few } from '../../phrases';
import { agentCan } from '../../protocol/agent-features';
import { componentsOf } from '../../protocol/component-settings';
import { targetHealth, targetHealthPermission } from '../../resources/load-balancer/target-health';
import { done, type Memo, type Outcome, pending } from '../../resources/shared/resource';
import type { StackSettings } from '../../stack-settings';
import { runCommand } from './command';
import { nodePermissions } from './nodes';

export interface RestartMemo extends Memo {
  /** The machine that has been told to restart. */
  restarting?: string;
}

/** Each member's machine, with only those differences that this operation sees to. */
export async function settingsToGive(context: TaskContext): Promise<MemberSettings[]> {
  const [groups, statuses] = await Promise.all([groupsOf(context), readStatuses(context)]);
  return memberSettings(context, groups, statuses).map((member) => ({
    ...member,
    differing: member.differing.filter((name) => settingsInScope(context, member.group).includes(name)),
  }));
}

/** The member asks its peers itself. Only here can it be seen that the load balancer sends to them again. */
async function othersInService(context: TaskContext, { group, status, differing }: MemberSettings): Promise<Outcome> {
  const stopsApi = componentsOf(differing).some((each) => each === 'etcd' || each === 'kube-apiserver');
  if (!stopsApi || !status?.apiReady || context.cluster.spec.controlPlane.count === 1) return done;
  const out = (await targetHealth(context)).filter(({ member, state }) => member !== group && state !== 'healthy');
  if (out.length === 0) return done;
  return pending(
    `the load balancer to use the other members: ${few(out.map(({ member, state }) => `${member} is ${state}`))}`,
  );
}

/** A member that a stopped operation told to restart may be changing still, whatever its last status says. */
export function hasSettings({ lifecycle }: TaskContext, { id, status, differing }: MemberSettings): boolean {
  return status?.settings !== undefined && differing.length === 0 && !lifecycle.restarting?.ids?.includes(id);
}

/** Machines that have gone meanwhile are dropped. */
async function noteRestarting(context: TaskContext, id: string, isRestarting: boolean): Promise<void> {
  const listed = (await groupsOf(context)).flatMap(({ instances }) => instances.map((each) => each.id));
  const others = (context.lifecycle.restarting?.ids ?? []).filter((each) => each !== id && listed.includes(each));
  const ids = isRestarting ? [...others, id] : others;
  await (ids.length > 0 ? context.saveLifecycle('restarting', { ids }) : context.clearLifecycle('restarting'));
}

/** Done once the member has said that it runs the spec's settings. It fails if the member took them back. */
export async function restartMember(context: TaskContext<RestartMemo>, member: MemberSettings): Promise<Outcome> {
  const { memo, operation } = context;
  const { id, group } = member;
  if (memo.restarting !== id) {
    if (hasSettings(context, member)) return done;
    const outcome = await othersInService(context, member);
    if (outcome.status !== 'done') return outcome;
    await noteRestarting(context, id, true);
    memo.restarting = id;
  }
  context.report(`${id} of ${group}: restarting with new settings`);
  const args = { settings: settingsInScope(context, group), patient: operation.options.force };
  const answer = await runCommand(context, 'reconfigure', () => args, `${group} to take its new settings`, { on: id });
  if (answer.status !== 'pending') await noteRestarting(context, id, false);
  if (answer.status !== 'done') return answer;
  memo.restarting = undefined;
  const { restarted } = answer.result;
  if (restarted.length > 0) context.note(`${restarted.join(', ')} on ${group} restarted with new settings.`);
  context.progressed();
  return done;
}

/** A new member starts with the settings that last served, and then takes the spec's as any other would. */
export async function restartReplacement(context: TaskContext<RestartMemo>, group: string): Promise<Outcome> {
  if (!agentCan(context.cluster, 'reconfigure') || settingsInScope(context, group).length === 0) return done;
  const member = (await settingsToGive(context)).find((each) => each.group === group);
  return member ? restartMember(context, member) : pending(`a machine of ${group}`);
}

export function restartPermissions(stack: StackSettings): Permission[] {
  return [...nodePermissions(stack), targetHealthPermission];
}
