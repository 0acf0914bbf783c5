// What a roll or a restart waits for, before it takes a member away and after it is back.

import type { TaskContext } from '../../engine/task';
import { excusedMembers } from '../../inspect/machines/excused';
import { groupsOf } from '../../inspect/machines/instances';
import { readStatuses } from '../../inspect/machines/reports';
import { targetFailures } from '../../inspect/validation';
import { componentFailures } from '../../inspect/validation/components';
import { etcdFailures } from '../../inspect/validation/machines';
import { few } from '../../phrases';
import type { MemberStatus } from '../../protocol/reports';
import { done, type Memo, type Outcome, pending } from '../../resources/shared/resource';
import { type MachineGroup, memberGroups } from '../../spec/groups';
import { servingMachines } from './boots';
import { untilStatus } from './command';
import { exitingComponent } from './exiting-components';
import { nodesReady } from './nodes';

/** A component that exits soon after each start can pass one check. */
const PASSES = 3;
const SECONDS_BETWEEN_PASSES = 5;

interface HealthMemo extends Memo {
  /** Who answered each of the checks that have passed in a row, and when the last did. */
  passedOn?: string[];
  passedAt?: number;
}

interface Exempt {
  /** Members that are not judged at all. */
  members?: string[];
  /** A machine whose own components are not judged. */
  leaving?: string;
  /** The load balancer's view is not judged. */
  targets?: boolean;
}

async function judgeControlPlane(context: TaskContext, status: MemberStatus, exempt: Exempt): Promise<Outcome> {
  const counts = ({ name }: { name: string }): boolean => !exempt.members?.includes(name);
  const members = memberGroups(context.cluster.spec).filter(counts);
  const serving = servingMachines(members, await groupsOf(context)).map(({ id }) => id);
  // Only a member itself can check its controller manager and scheduler.
  const own = (await readStatuses(context)).filter(
    ({ instanceId }) => serving.includes(instanceId) && instanceId !== exempt.leaving,
  );
  const exiting = own.map((each) => exitingComponent(context, each)).find(Boolean);
  if (exiting) return exiting;
  const failures = [
    ...etcdFailures(members, status),
    ...own.flatMap(componentFailures),
    ...(exempt.targets ? [] : (await targetFailures(context)).filter(counts)),
  ];
  if (failures.length === 0) return nodesReady(context, members, status);
  return pending(`a healthy control plane: ${few(failures.map(({ message }) => message))}`);
}

async function judgeOthers(context: TaskContext, status: MemberStatus, exempt: Exempt = {}): Promise<Outcome> {
  return judgeControlPlane(context, status, { ...exempt, members: await excusedMembers(context) });
}

/** Every member votes, is a Ready node, and serves through the load balancer. Each but `leaving` has all its components. */
export function controlPlaneWell(context: TaskContext, leaving?: string): Promise<Outcome> {
  return untilStatus(context, (status) => judgeControlPlane(context, status, { leaving }));
}

/** The same, of the members whose machines are not excused. */
export function othersWell(context: TaskContext): Promise<Outcome> {
  return untilStatus(context, (status) => judgeOthers(context, status));
}

/** The same, several times in a row. The members take turns to answer, so that each one's own checks are fresh. */
export async function controlPlaneSteady(context: TaskContext<HealthMemo>): Promise<Outcome> {
  const { memo, clock } = context;
  const passes = (): number => memo.passedOn?.length ?? 0;
  const wait = (seconds: number): Outcome =>
    pending(`check ${passes() + 1} of ${PASSES} of the control plane`, seconds);
  const pause = (memo.passedAt ?? -Infinity) + SECONDS_BETWEEN_PASSES - clock;
  if (pause > 0) return wait(pause);
  const count = async (status: MemberStatus): Promise<Outcome> => {
    // The load balancer's own checks run beside these, so only the last one asks for its view.
    const outcome = await judgeOthers(context, status, { targets: passes() + 1 < PASSES });
    memo.passedOn = outcome.status === 'done' ? [...(memo.passedOn ?? []), status.instanceId] : undefined;
    return outcome;
  };
  const outcome = await untilStatus(context, count, memo.passedOn);
  if (outcome.status !== 'done' || passes() >= PASSES) return outcome;
  memo.passedAt = clock;
  return wait(SECONDS_BETWEEN_PASSES);
}

/** Until `needed` of the members other than this one vote. Its machine `old` is the last to be asked. */
function untilOthersVote(context: TaskContext, member: MachineGroup, old: string, needed: number): Promise<Outcome> {
  const others = memberGroups(context.cluster.spec).filter(({ name }) => name !== member.name);
  const judge = (status: MemberStatus): Outcome => {
    const voting = others.filter((other) => etcdFailures([other], status).length === 0);
    if (voting.length >= needed) return done;
    return pending(`the other members: ${few(etcdFailures(others, status).map(({ message }) => message))}`);
  };
  return untilStatus(context, judge, [old]);
}

/** All the other members vote, so they keep the quorum without this one. */
export function othersVote(context: TaskContext, member: MachineGroup, old: string): Promise<Outcome> {
  return untilOthersVote(context, member, old, memberGroups(context.cluster.spec).length - 1);
}

/** An excused member goes however it is. All that counts is that the others who vote are a majority without it. */
export function majorityRemains(context: TaskContext, member: MachineGroup, old: string): Promise<Outcome> {
  return untilOthersVote(context, member, old, Math.floor(memberGroups(context.cluster.spec).length / 2) + 1);
}
