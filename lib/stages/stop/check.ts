// Shows that the cluster could wake again, before any machine is ended.
import { onlyTask, type Stage, type TaskContext } from '../../engine/task';
import { groupNamed, groupsOf } from '../../inspect/machines/instances';
import { checkLaunchable, launchablePermissions } from '../../inspect/preflight/launchable';
import { isAsleep } from '../../inspect/record/sleep';
import { few } from '../../phrases';
import { agentCan, newerAgentHint } from '../../protocol/agent-features';
import { done, failed, type Memo, type Outcome } from '../../resources/shared/resource';
import { machineGroups, workerGroups } from '../../spec/groups';
import { runCommandPermissions } from '../shared/command';
import { attempt } from '../shared/if-possible';

const NAME = 'Check stop';
const FORCE = 'Nothing was touched. Mend that, or stop it all the same with `slipway stop NAME --force`.';

async function checkWebhooks(context: TaskContext): Promise<Outcome> {
  const { cluster } = context;
  if (!agentCan(cluster, 'stop-checks')) {
    context.note(
      `This cluster's agent cannot look for webhooks that would block the start: ${newerAgentHint(cluster.name)}.`,
    );
    return done;
  }
  const answer = await attempt(context, 'blocking-webhooks', 'a look at the admission webhooks');
  if (answer.status === 'pending') return answer;
  // A start that has failed may have left no member to ask.
  if (answer.status === 'failed' && context.lifecycle.sleep) return done;
  if (answer.status === 'failed')
    return failed('CouldNotWake', `The cluster could not be asked about its webhooks: ${answer.cause.message}`, FORCE);
  if (answer.result.webhooks.length === 0) return done;
  const message = `No pod runs when a cluster starts, and these webhooks would keep it from starting one: ${few(answer.result.webhooks)}.`;
  const remedy = 'Give each `failurePolicy: Ignore` and at most 15 s, or keep it off those objects.';
  return failed('CouldNotWake', message, `${remedy} ${FORCE}`);
}

async function checkWaking(context: TaskContext<Memo & { launchable?: boolean }>): Promise<Outcome> {
  if (!context.memo.launchable) {
    const problems = await checkLaunchable(context, machineGroups(context.cluster.spec));
    if (problems.length > 0) {
      const list = problems.map(({ path, message }) => `${path}: ${message}`).join('\n');
      return failed('CouldNotWake', `The cluster could not be started again:\n${list}`, FORCE);
    }
    context.memo.launchable = true;
  }
  return checkWebhooks(context);
}

async function begin(context: TaskContext): Promise<Outcome> {
  const { lifecycle, operation, cluster } = context;
  const checked = isAsleep(context.record) || operation.options.force ? done : await checkWaking(context);
  if (checked.status !== 'done') return checked;
  const groups = await groupsOf(context);
  const sizes = workerGroups(cluster.spec).map(({ name, min }) => [name, groupNamed(groups, name)?.desired ?? min]);
  // First, so that no record says `ready` of a cluster that is asleep.
  await context.commit();
  await context.saveLifecycle('sleep', {
    since: operation.startedAt,
    sizes: Object.fromEntries(sizes),
    ...lifecycle.sleep,
    waking: undefined,
  });
  return done;
}

export const checkStop: Stage = {
  name: NAME,
  tasks: () => onlyTask(NAME, begin),
  permissions: (stack) => [...launchablePermissions(stack), ...runCommandPermissions(stack)],
};
