// Keeps in the bucket what the cluster's machines download. What is not there comes from its maker, so a file that
// cannot be staged fails nothing.

import type { Stage, TaskContext } from '../../engine/task';
import { onlyTask } from '../../engine/task';
import { messageOf } from '../../failure';
import { groupsOf } from '../../inspect/machines/instances';
import { machinePermissions, readBoot } from '../../inspect/machines/reports';
import { few } from '../../phrases';
import { CLAIMS_PREFIX, keys, STAGED_PREFIX } from '../../protocol/layout';
import { deployedAgent } from '../../resources/identity/agent-bundle';
import { listBucket, onObjects } from '../../resources/identity/permissions';
import { done, type Memo, type Outcome, pending } from '../../resources/shared/resource';
import { memberGroups } from '../../spec/groups';
import { readClaims, stagedFiles, unclaimedFiles } from '../../store/bucket/staged';
import { servingMachines } from '../shared/boots';
import { copyToBucket } from './copy';
import { type Wanted, wantedFiles } from './wanted';

const NAME = 'Stage downloads';
/** Each holds a part of its upload in memory. */
const AT_ONCE = 2;
const TRIES = 2;
/** No copy begins later than this into a poll, nor later than that into the stage. */
const POLL_SECONDS = 20;
const STAGE_SECONDS = 180;

interface StagingMemo extends Memo {
  /** Keys, once for each try that failed. */
  failed?: string[];
  lastProblem?: string;
}

/** Only kubeadm knows which etcd goes with a release of Kubernetes, and it runs on members. */
async function etcdTagOf(context: TaskContext): Promise<string | undefined> {
  for (const { id } of servingMachines(memberGroups(context.cluster.spec), await groupsOf(context))) {
    const tag = (await readBoot(context, id))?.etcdTag;
    if (tag) return tag;
  }
  return undefined;
}

/** Claims these sets, and gives up the cluster's others. */
async function claimOnly({ bucket, cluster }: TaskContext, sets: string[]): Promise<void> {
  const wanted = [...new Set(sets)].map((set) => keys.claim(set, cluster.id));
  const claims = await readClaims(bucket);
  const own = claims.filter(({ clusterId }) => clusterId === cluster.id).map(({ key }) => key);
  for (const key of wanted) if (!own.includes(key)) await bucket.write(key, '');
  const dropped = own.filter((key) => !wanted.includes(key));
  await bucket.remove(dropped);
  await bucket.remove(
    await unclaimedFiles(
      bucket,
      claims.filter(({ key }) => !dropped.includes(key)),
    ),
  );
}

/** Gives the files that are still missing. */
async function copySome(context: TaskContext<StagingMemo>, files: Wanted[]): Promise<Wanted[]> {
  const { memo, bucket } = context;
  const deadline = Date.now() + Math.min(POLL_SECONDS, STAGE_SECONDS - context.waited) * 1000;
  const left = new Set(files);
  const queue = files.values();
  const work = async (): Promise<void> => {
    for (const file of queue) {
      if (Date.now() > deadline) return;
      try {
        await copyToBucket(bucket, file);
        left.delete(file);
        context.report(`Staged ${file.key}`);
      } catch (error) {
        memo.failed = [...(memo.failed ?? []), file.key];
        memo.lastProblem = `${file.key}: ${messageOf((error as Error).cause ?? error)}`;
      }
    }
  };
  await Promise.all(Array.from({ length: AT_ONCE }, work));
  return [...left];
}

async function stage(context: TaskContext<StagingMemo>): Promise<Outcome> {
  const { cluster, bucket, memo } = context;
  if (cluster.spec.network.mirror) return claimOnly(context, []).then(() => done);
  // An earlier agent may download other versions than this function knows of. What was staged for it stays.
  if ((await deployedAgent())?.sha256 !== cluster.resolved.agentSha256) return done;

  const wanted = wantedFiles(cluster, await etcdTagOf(context));
  await claimOnly(
    context,
    wanted.map(({ set }) => set),
  );
  const staged = await stagedFiles(bucket);
  const isWorthATry = ({ key }: Wanted): boolean => (memo.failed ?? []).filter((each) => each === key).length < TRIES;
  const missing = wanted.filter(({ key }) => !staged.includes(key));
  const left = [
    ...missing.filter((file) => !isWorthATry(file)),
    ...(await copySome(context, missing.filter(isWorthATry))),
  ];
  if (left.length === 0) return done;
  if (left.some(isWorthATry) && context.waited < STAGE_SECONDS) {
    return pending(`downloads to be staged: ${few(left.map(({ key }) => key))}`, 1);
  }
  context.note(
    `${left.length} of ${wanted.length} downloads could not be staged (${memo.lastProblem ?? 'the time ran out'}). ` +
      'New machines fetch those from their makers, and the next apply tries again.',
  );
  return done;
}

export const stageDownloads: Stage = {
  name: NAME,
  tasks: ({ work }) => (work.replacesDueMachines ? onlyTask(NAME, stage) : []),
  permissions: (stack) => [
    ...machinePermissions(stack),
    listBucket(stack),
    onObjects(stack, 'PutObject DeleteObject AbortMultipartUpload', `${STAGED_PREFIX}*`, `${CLAIMS_PREFIX}*`),
  ],
};
