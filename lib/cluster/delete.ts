// The Delete workflow. Each kind of resource goes as soon as those that hold it have gone.

import { allResources } from '../resources';
import { backupResources } from '../resources/backup';
import { computeResources } from '../resources/compute';
import { dnsResources } from '../resources/dns';
import { identityResources } from '../resources/identity';
import { kubernetesResources } from '../resources/kubernetes';
import { claimVolumes, RETAINED_VOLUMES_KEY } from '../resources/kubernetes/volumes';
import { loadBalancerResources } from '../resources/load-balancer';
import { networkResources } from '../resources/network';
import { done, type Outcome, pending, type Resource } from '../resources/resource';
import { chunks } from '../resources/shared/pages';
import { attempt, snapshotIfPossible } from './backups/if-possible';
import { storedList } from './roll/selection';
import { DELETE_STAGES, type StageName } from './stage-names';
import { removalTasks } from './stages/resource-tasks';
import { removeLookingBack, removeStragglers } from './stages/stragglers';
import type { Run, Stage, Task, TaskContext, WorkflowPlan } from './workflow/task';

const HINT = 'Remove or detach what holds it, then run `slipway delete` again: it goes on where it stopped.';
/** Between the two listings that must both be empty. After a cut-off create, reads get longer to catch up. */
const SETTLE_SECONDS = { wasReady: 2, cutOff: 10 };

/** Only the cluster knows which volumes are marked Retain. If it cannot be asked, none of their data is given up. */
async function findRetained(context: TaskContext): Promise<Outcome> {
  if (!context.state[RETAINED_VOLUMES_KEY]) {
    const answer = await attempt(context, 'retained-volumes', 'the list of volumes marked Retain');
    if (answer.status === 'pending') return answer;
    const asked = answer.status === 'done';
    const ids = asked ? answer.result.volumeIds : (await claimVolumes(context)).map(({ id }) => id);
    await context.save(RETAINED_VOLUMES_KEY, { ids, asked });
  }
  const ids = storedList(context, RETAINED_VOLUMES_KEY, 'ids');
  const which = context.state[RETAINED_VOLUMES_KEY]?.asked
    ? 'the persistent volumes marked Retain'
    : 'all persistent volumes, because the cluster could not say which are marked Retain';
  for (const some of chunks(ids, 50)) context.note(`Kept ${which}: ${some.join(', ')}.`);
  return done;
}

function firstTasks({ purge, record }: Run): Task[] {
  if (purge || !record.readyAt) return [];
  return [
    { key: 'last-backup', label: 'Last backup', look: (context) => snapshotIfPossible(context, 'last backup') },
    { key: 'retained-volumes', label: 'Find retained volumes', look: findRetained },
  ];
}

async function nothingLeft(context: TaskContext): Promise<Outcome> {
  const { memo, operation } = context;
  const outcome = await removeStragglers(context, allResources);
  if (outcome) {
    memo.empty = false;
    return outcome;
  }
  if (memo.empty) return done;
  memo.empty = true;
  const wasReady = operation.phaseBefore === 'ready' || operation.phaseBefore === 'degraded';
  return pending('a second listing to be empty too', SETTLE_SECONDS[wasReady ? 'wasReady' : 'cutOff']);
}

/** Without a passed preflight nothing was made but, at most, uploads. */
function resourcesOf({ record }: Run, resources: Resource[]): Resource[] {
  return record.resolved ? resources : resources.filter(({ kind }) => kind === 'cluster-objects');
}

function removal(name: StageName, resources: Resource[]): Stage {
  const tasks = (run: Run): Task[] =>
    removalTasks(resourcesOf(run, resources), resourcesOf(run, allResources), removeLookingBack);
  return { name, after: ['Last backup'], tasks, timeoutHint: HINT };
}

export const deletePlan: WorkflowPlan = {
  keepGoing: true,
  stages: [
    { name: 'Last backup', after: [], tasks: firstTasks },
    removal('Delete machines', computeResources),
    removal('Delete network', networkResources),
    removal('Delete DNS', dnsResources),
    removal('Delete load balancer', loadBalancerResources),
    removal('Delete what Kubernetes made', kubernetesResources),
    removal('Delete identity', identityResources),
    removal('Release backups', backupResources),
    {
      name: 'Nothing left',
      after: DELETE_STAGES.slice(0, -1),
      tasks: ({ record }) => (record.resolved ? [{ key: 'nothing-left', label: 'List again', look: nothingLeft }] : []),
      timeoutHint: HINT,
    },
  ],
};
