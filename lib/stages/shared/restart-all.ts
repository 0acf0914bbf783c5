// Giving every member the spec's settings in place, one at a time.

import { isNewCluster, type Run, type TaskContext } from '../../engine/task';
import { excusedMembers } from '../../inspect/machines/excused';
import { type MemberSettings, settingsInScope } from '../../inspect/machines/restarts';
import { machinesToGo } from '../../inspect/machines/selection';
import { few } from '../../phrases';
import { agentCan } from '../../protocol/agent-features';
import { isFull } from '../../protocol/etcd-space';
import { done, type Outcome, pending } from '../../resources/shared/resource';
import { memberGroups, memberName } from '../../spec/groups';
import { launched, readBoots } from './boots';
import { hasSettings, type RestartMemo, restartMember, settingsToGive } from './restart';

interface StageMemo extends RestartMemo {
  /** The machines that have answered that they run the spec's settings. */
  restarted?: string[];
}

/** A member that does not serve goes first: the others wait for it, and it has nothing to lose. */
function sickFirst(a: MemberSettings, b: MemberSettings): number {
  const health = ({ status }: MemberSettings): number =>
    status?.components?.filter(({ healthy }) => healthy).length ?? 0;
  return health(a) - health(b);
}

/** A roll has to write, so a full etcd gets its new quota first, even on members that are about to go. */
function needsRoom({ status, differing }: MemberSettings): boolean {
  return differing.includes('etcdQuotaMiB') && isFull(status?.etcd);
}

/** Those that the roll replaces get their settings there, and a repair replaces none for that reason. */
async function membersLeft(context: TaskContext<StageMemo>): Promise<MemberSettings[]> {
  const left = (await settingsToGive(context)).filter(
    (member) => !context.memo.restarted?.includes(member.id) && !hasSettings(context, member),
  );
  if (left.length === 0) return [];
  const [going, excused] = await Promise.all([machinesToGo(context), excusedMembers(context)]);
  // A member that serves would wait for a sick one to do so. It restarts once the roll has replaced that one.
  const rollComesFirst = context.work.replacesDueMachines && going.some(({ group }) => excused.includes(group));
  const serves = ({ status }: MemberSettings): boolean => status?.components?.every(({ healthy }) => healthy) ?? false;
  const waitsForRoll = (member: MemberSettings): boolean =>
    (going.some(({ id }) => id === member.id) && !needsRoom(member)) || (rollComesFirst === true && serves(member));
  // A member that is still booting has to write, so it cannot end that before the others have room.
  const roomFirst = (a: MemberSettings, b: MemberSettings): number => Number(needsRoom(b)) - Number(needsRoom(a));
  return left.filter((member) => !waitsForRoll(member)).sort((a, b) => roomFirst(a, b) || sickFirst(a, b));
}

export async function restartAll(context: TaskContext<StageMemo>): Promise<Outcome> {
  const { memo } = context;
  const busy = (await settingsToGive(context)).find(({ id }) => id === memo.restarting);
  // A member that has no machine now starts with the settings that last served, and so may need the restart too.
  for (const member of busy ? [] : memberGroups(context.cluster.spec)) {
    const outcome = await launched(context, member);
    if (outcome.status !== 'done') return outcome;
  }
  const [next] = busy ? [busy] : await membersLeft(context);
  if (!next) return done;
  if (!busy && !next.status?.settings) {
    const boots = await readBoots(context, [next]);
    if (boots.booted.length === 0) return boots.failure ?? pending(few(boots.waits));
  }
  const outcome = await restartMember(context, next);
  if (outcome.status !== 'done') return outcome;
  memo.restarted = [...(memo.restarted ?? []), next.id];
  return restartAll(context);
}

export function restartsMembers(run: Run): boolean {
  return !isNewCluster(run) && agentCan(run.cluster, 'reconfigure') && settingsInScope(run, memberName(0)).length > 0;
}
