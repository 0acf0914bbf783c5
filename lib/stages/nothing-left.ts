// The Delete workflow. Each kind of resource goes as soon as those that hold it have gone.

import { DELETE_STAGES, type StageName } from '../engine/stage-names';
import type { Run, Stage, Task, TaskContext, WorkflowPlan } from '../engine/task';
import { allResources } from '../resources';
import { backupResources } from '../resources/backup';
import { computeResources } from '../resources/compute';
import { dnsResources } from '../resources/dns';
import { identityResources } from '../resources/identity';
import { kubernetesResources } from '../resources/kubernetes';
import { loadBalancerResources } from '../resources/load-balancer';
import { networkResources } from '../resources/network';
import { together } from '../resources/shared/pages';
import { done, type Outcome, pending, type Resource } from '../resources/shared/resource';
import { expireHistory } from '../store/table/expiry';
import { snapshotIfPossible } from './shared/if-possible';
import { earlierBackups, noteEarlierBackups, noteKeptBackups } from './shared/kept-backups';
import { askAboutVolumes, isAnswerFinal, mayHaveRun, noteKeptVolumes, recordingEnds } from './shared/kept-volumes';
import { removalTasks } from './shared/resource-tasks';
import { removeLookingBack, removeStragglers } from './shared/stragglers';

const HINT = 'Remove or detach what holds it, then run `slipway delete` again: it goes on where it stopped.';
/** Between the two listings that must both be empty. After a cut-off create, reads get longer to catch up. */
const SETTLE_SECONDS = { settled: 2, cutOff: 10 };

/** All that there can be of a cluster that has not passed preflight, or that has been deleted before. */
const WITHOUT_MACHINES = ['cluster-objects', 'backup-store', 'kubernetes-volume'];

function firstTasks(run: Run): Task[] {
  if (!mayHaveRun(run)) return [];
  const question = { key: 'retained-volumes', label: 'Find retained volumes', look: askAboutVolumes };
  if (run.purge || isAnswerFinal(run)) return [question];
  return [
    { key: 'last-backup', label: 'Last backup', look: (context) => snapshotIfPossible(context, 'last backup') },
    question,
  ];
}

/** Those of the resources that this delete is about. */
function resourcesOf({ record, purge }: Run, resources: Resource[]): Resource[] {
  return resources.filter((resource) =>
    resource === earlierBackups
      ? purge && record.deletedAt !== undefined
      : record.resolved || WITHOUT_MACHINES.includes(resource.kind),
  );
}

async function noteWhatIsKept(context: TaskContext, resources: Resource[]): Promise<void> {
  const sentences = await together(resources.flatMap((resource) => resource.leftAlone?.(context) ?? []));
  for (const sentence of sentences.flat()) context.note(sentence);
  await noteKeptVolumes(context);
  await (context.purge ? noteEarlierBackups(context) : noteKeptBackups(context));
}

async function nothingLeft(context: TaskContext): Promise<Outcome> {
  const { memo, operation, record } = context;
  const resources = resourcesOf(context, [...allResources, earlierBackups]);
  const outcome = await removeStragglers(context, resources);
  if (outcome) {
    memo.empty = false;
    return outcome;
  }
  await noteWhatIsKept(context, resources);
  if (memo.empty) return done;
  memo.empty = true;
  const settled = !record.resolved || operation.phaseBefore === 'ready' || operation.phaseBefore === 'degraded';
  return pending('a second listing to be empty too', SETTLE_SECONDS[settled ? 'settled' : 'cutOff']);
}

async function letHistoryExpire({ record, memo }: TaskContext): Promise<Outcome> {
  memo.after = await expireHistory(record, memo.after as string | undefined);
  return memo.after ? pending('more operations to be given an expiry', 1) : done;
}

function lastTasks({ purge }: Run): Task[] {
  const listing = { key: 'nothing-left', label: 'List again', look: nothingLeft };
  const history = { key: 'history', label: 'Let the history expire', needs: [listing.key], look: letHistoryExpire };
  return purge ? [listing, history] : [listing];
}

function removal(name: StageName, resources: Resource[]): Stage {
  const look = (context: TaskContext, resource: Resource): Promise<Outcome> =>
    removeLookingBack(context, recordingEnds(context, resource));
  const tasks = (run: Run): Task[] => removalTasks(resourcesOf(run, resources), resourcesOf(run, allResources), look);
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
    removal('Release backups', [...backupResources, earlierBackups]),
    {
      name: 'Nothing left',
      after: DELETE_STAGES.slice(0, -1),
      tasks: lastTasks,
      timeoutHint: HINT,
    },
  ],
};
