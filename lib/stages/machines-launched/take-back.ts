// Taking an upgrade back. Preflight has seen that no API server of the new version had started, but a member that is
// still booting may get that far at any moment. So the last word comes here, once such members have been ended.
// Nothing inside the cluster needs undoing: `prepare-upgrade` makes only a binding that every member's boot makes too.

import type { Run, Task, TaskContext } from '../../engine/task';
import { goneInstances, groupsOf, isOutdated } from '../../inspect/machines/instances';
import { hasStartedApi, newcomersOf } from '../../inspect/machines/newcomers';
import { readBoot } from '../../inspect/machines/reports';
import { isTakingBack, noWayBack, upgradeOf } from '../../inspect/record/versions';
import { few } from '../../phrases';
import type { Memo } from '../../resources/shared/resource';
import { done, failed, type Outcome, pending } from '../../resources/shared/resource';
import type { Upgrade } from '../../store/table/lifecycle';
import { replaceNow } from '../shared/replace';

/** The new version is the cluster's again, so that no later operation puts the old one over it. */
async function tooLate(context: TaskContext, upgrade: Upgrade, startedOn: string): Promise<Outcome> {
  const { spec, resolved } = context.cluster;
  const kubernetesVersion = upgrade.to;
  await context.saveLifecycle('upgrade', { startedOn });
  await context.update({ spec: { ...spec, kubernetesVersion }, resolved: { ...resolved, kubernetesVersion } });
  const message = `The upgrade could not be taken back. The cluster ${noWayBack({ ...upgrade, startedOn })}.`;
  return failed('UpgradeStarted', message, `Set kubernetesVersion to ${kubernetesVersion}, and run \`slipway apply\`.`);
}

/** By this time the groups launch the old version again, so no further member of the new one can come. */
async function endNewcomers(context: TaskContext<Memo & { newcomers?: string[] }>): Promise<Outcome> {
  const { memo } = context;
  const upgrade = upgradeOf(context.record);
  if (!upgrade) return done;
  const groups = await groupsOf(context);
  if (!memo.newcomers) {
    const isRelaunched = (id: string): boolean =>
      groups.some((group) => group.instances.some((each) => each.id === id && !isOutdated(context, group.name, each)));
    const newcomers = (await newcomersOf(context, groups, upgrade)).filter(({ id }) => !isRelaunched(id));
    const startedOn = upgrade.startedOn ?? newcomers.find(({ started }) => started)?.id;
    if (startedOn) return tooLate(context, upgrade, startedOn);
    const listed = groups.flatMap(({ instances }) => instances.map(({ id }) => id));
    memo.newcomers = newcomers.map(({ id }) => id).filter((id) => listed.includes(id));
    await context.remember();
  }
  const ids = memo.newcomers;
  const ended = await replaceNow(groups, ids);
  if (ended.status !== 'done') return ended;
  if ((await goneInstances(ids)).length < ids.length) return pending(`${few(ids)} to be terminated`);
  for (const id of ids) if (hasStartedApi(await readBoot(context, id))) return tooLate(context, upgrade, id);
  context.note(`The upgrade to ${upgrade.to} was taken back.`);
  await context.clearLifecycle('upgrade');
  return done;
}

export function takeBackTasks({ record, work }: Run): Task[] {
  const applies = isTakingBack(record) && work.takesUpgradeBack;
  return applies ? [{ key: 'take-upgrade-back', label: 'Take the upgrade back', poll: endNewcomers }] : [];
}
