import type { Run, Stage, Task, TaskContext } from '../../engine/task';
import { isNewCluster } from '../../engine/task';
import { groupNamed, groupsOf } from '../../inspect/machines/instances';
import { machinePermissions } from '../../inspect/machines/reports';
import { stuckMachines } from '../../inspect/machines/stuck';
import { few } from '../../phrases';
import { targetHealthPermission } from '../../resources/load-balancer/target-health';
import type { Memo, Outcome } from '../../resources/shared/resource';
import { done, pending } from '../../resources/shared/resource';
import { machineGroups } from '../../spec/groups';
import { launched } from '../shared/boots';
import { runCommandPermissions } from '../shared/command';
import { groupsBeforeRoll } from '../shared/held-workers';
import { BOOT_LIMITS } from '../shared/limits';
import { replaceNow, replacePermissions } from '../shared/replace';
import { afterStopTasks } from './after-stop';
import { attachPermission, attachTasks } from './attach-volumes';
import { onlyMemberTasks } from './only-member';
import { takeBackTasks } from './take-back';

const STUCK = 'replace-stuck-machines';

async function replaceStuck(context: TaskContext<Memo & { stuck?: string[] }>): Promise<Outcome> {
  const groups = await groupsOf(context);
  const unlisted = (await groupsBeforeRoll(context)).find(({ name }) => !groupNamed(groups, name));
  if (unlisted) return pending(`Auto Scaling to list the group ${unlisted.name}`);
  context.memo.stuck ??= await stuckMachines(context, groups, context.operation);
  if (context.memo.stuck.length > 0) context.report(`${few(context.memo.stuck)}: cannot join, and is being replaced`);
  return replaceNow(groups, context.memo.stuck);
}

function launchTasks(run: Run): Task[] {
  const mends = !isNewCluster(run) && run.work.replacesStuckMachines;
  const onlyMember = mends ? onlyMemberTasks(run, [STUCK]) : [];
  const launches = machineGroups(run.cluster.spec).map((group) => ({
    key: `machines/${group.name}`,
    label: `machines of ${group.name}`,
    needs: mends ? [STUCK, ...onlyMember.map(({ key }) => key)] : [],
    async poll(context: TaskContext): Promise<Outcome> {
      const wanted = (await groupsBeforeRoll(context)).find(({ name }) => name === group.name);
      return wanted ? launched(context, wanted) : done;
    },
  }));
  if (!mends) return [...launches, ...attachTasks(run)];
  const first = [...takeBackTasks(run), ...afterStopTasks(run)];
  const needs = first.map(({ key }) => key);
  return [
    ...first,
    { key: STUCK, label: 'Replace machines that cannot join', needs, poll: replaceStuck },
    ...onlyMember,
    ...launches,
  ];
}

export const machinesLaunched: Stage = {
  ...BOOT_LIMITS,
  name: 'Machines launched',
  tasks: launchTasks,
  permissions: (stack) => [
    ...machinePermissions(stack),
    ...replacePermissions(stack),
    ...runCommandPermissions(stack),
    targetHealthPermission,
    attachPermission(stack),
  ],
};
