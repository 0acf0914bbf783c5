import type { TaskContext } from '../../engine/task';
import { groupsOf } from '../../inspect/machines/instances';
import { targetFailures } from '../../inspect/validation';
import { etcdFailures } from '../../inspect/validation/machines';
import { few } from '../../phrases';
import type { MemberStatus } from '../../protocol/reports';
import { secondsSince } from '../../resources/shared/create-once';
import { done, failed, type Outcome, pending } from '../../resources/shared/resource';
import type { MachineGroup } from '../../spec/groups';
import { seconds } from '../../spec/values/durations';
import { launched, servingMachines } from '../shared/boots';
import { untilStatus } from '../shared/command';
import { nodesReady } from '../shared/nodes';
import { sickMachineOf } from '../shared/patient';

/** An autoscaler may have added many meanwhile, and the record must stay small. */
const MAX_REMEMBERED = 5;

/** If one of these turns sick too, this repair counts as one that did not help. */
function noteReplacements(context: TaskContext, ids: string[]): Promise<void> {
  const repairs = context.lifecycle.autoRepair?.repairs?.map((repair) =>
    repair.lease === context.operation.lease ? { ...repair, replacements: ids.slice(0, MAX_REMEMBERED) } : repair,
  );
  return context.saveLifecycle('autoRepair', { repairs });
}

async function memberServes(context: TaskContext, member: MachineGroup, status: MemberStatus): Promise<Outcome> {
  const targets = (await targetFailures(context)).filter(({ name }) => name === member.name);
  const failures = [...etcdFailures([member], status), ...targets];
  return failures.length > 0 ? pending(`the new member: ${few(failures.map(({ message }) => message))}`) : done;
}

async function newMachinesReady(context: TaskContext, group: MachineGroup, before: string[]): Promise<Outcome> {
  const old = sickMachineOf(context);
  const serving = servingMachines([group], await groupsOf(context)).map(({ id }) => id);
  if (serving.includes(old)) return pending(`Auto Scaling to let go of ${old}`);
  const whole = await launched(context, group);
  if (whole.status !== 'done') return whole;
  const added = serving.filter((id) => !before.includes(id));
  await noteReplacements(context, added);
  const outcome = await untilStatus(context, async (status) => {
    const ready = await nodesReady(context, [group], status, before);
    return ready.status === 'done' && group.role !== 'worker' ? memberServes(context, group, status) : ready;
  });
  if (outcome.status === 'done') {
    context.note(
      added.length > 0
        ? `${old} was replaced by ${few(added)}.`
        : `${old} was ended, and its group no longer wants a replacement.`,
    );
  }
  return outcome;
}

/** Done when the group is whole and its new machines serve. Those in `before` may be sick, and get their own repair. */
export async function replacementReady(context: TaskContext, group: MachineGroup, before: string[]): Promise<Outcome> {
  const { name, spec } = context.cluster;
  const outcome = await newMachinesReady(context, group, before);
  if (outcome.status !== 'pending' || secondsSince(context, 'endedSince') <= seconds(spec.timeouts.bootstrap)) {
    return outcome;
  }
  return failed(
    'TimedOut',
    `The replacement of ${sickMachineOf(context)} was not ready within ${spec.timeouts.bootstrap}. It still waits for ${outcome.waitingFor}.`,
    `\`slipway diagnose ${name}\` gathers the logs.`,
  );
}
