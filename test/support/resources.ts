// Drives resources through the workflows' own runner, in this process, against startEndpoint().

import { setTimeout as delay } from 'node:timers/promises';
import { CreateBucketCommand } from '@aws-sdk/client-s3';
import { s3 } from '../../lib/aws/s3';
import { newRun } from '../../lib/engine/run';
import { advance } from '../../lib/engine/runner';
import { APPLYING } from '../../lib/engine/work';
import { placesIn } from '../../lib/engine/workflow';
import { readContextOf } from '../../lib/resources/shared/blueprint';
import { newClusterId } from '../../lib/spec/names';
import { clusterSchema } from '../../lib/spec/schema';
import { pruneTasks } from '../../lib/stages/prune';
import { ensureTasks, removalTasks } from '../../lib/stages/shared/resource-tasks';

const ACCOUNT = '123456789012';
const machine = (name) => `arn:aws:states:us-east-1:${ACCOUNT}:stateMachine:Slipway-${name}`;

export const testStack = {
  name: 'Slipway',
  partition: 'aws',
  accountId: ACCOUNT,
  region: 'us-east-1',
  table: 'slipway-test',
  bucket: 'slipway-test',
  keyArn: `arn:aws:kms:us-east-1:${ACCOUNT}:key/11111111-2222-3333-4444-555555555555`,
  commandDocument: 'slipway-test',
  stateMachines: Object.fromEntries(
    ['apply', 'delete', 'restore', 'stop', 'sweep', 'retire', 'rollout'].map((n) => [n, machine(n)]),
  ),
  rolePath: '/slipway/Slipway/',
  boundaryArn: `arn:aws:iam::${ACCOUNT}:policy/slipway-boundary`,
  cleanupRoleArn: `arn:aws:iam::${ACCOUNT}:role/slipway-cleanup`,
  issuerBaseUrl: 'https://issuer.example.com',
  defaultKubernetesVersion: '1.34',
  kubernetesVersions: ['1.33.4', '1.34.3'],
  allowed: { policies: [], roles: [], boundaries: [], buckets: [] },
};

export async function createTestBucket() {
  await s3().send(new CreateBucketCommand({ Bucket: testStack.bucket }));
}

/** A new cluster's record. Set its `resolved`, from preflight or by hand, before `converge`. */
export function recordOf(spec = {}, fields = {}) {
  const name = fields.name ?? 'demo';
  const parsed = clusterSchema.parse({ metadata: { name }, spec }).spec;
  return {
    schemaVersion: 1,
    name,
    id: newClusterId(name),
    phase: 'creating',
    spec: { region: testStack.region, kubernetesVersion: testStack.defaultKubernetesVersion, ...parsed },
    state: {},
    lifecycle: {},
    generation: 1,
    createdAt: new Date().toISOString(),
    createdBy: { arn: `arn:aws:iam::${ACCOUNT}:user/creator` },
    leaseNumber: 1,
    ...fields,
  };
}

export const contextOf = (record, stack = testStack) => readContextOf(record, stack);

/** Runs stages to their end, and throws the cause of a failure. A second of waiting takes `secondMs`. */
export async function drive(flow, record, { stack = testStack, purge = false, secondMs = 100 } = {}) {
  const operation = { id: 'test', options: { purge }, steps: [], tasks: {}, notes: [], clock: { seconds: 0 } };
  const stored = async () => true;
  const writes = { state: stored, cluster: stored, operation: stored, task: stored };
  for (const place of placesIn(flow)) {
    for (;;) {
      const run = newRun(record, operation, writes, stack, { work: APPLYING });
      const progress = await advance(place, run);
      if (progress.status === 'failed') throw Object.assign(new Error(progress.cause.message), progress.cause);
      if (progress.status === 'blocked') throw new Error(`Nothing gives ${progress.blockers}.`);
      if (progress.status !== 'waiting') break;
      await delay(progress.waitSeconds * secondMs);
      operation.clock.seconds = Math.max(...Object.values(operation.tasks).map((task) => task.lookedAt ?? 0));
      operation.clock.seconds = Math.max(operation.clock.seconds, run.clock) + progress.waitSeconds;
    }
  }
  return operation;
}

/** Makes all that these resources want, then prunes. What they need of other resources must be in `record.state`. */
export function converge(resources, record, options?) {
  const tasks = (run) => {
    const all = ensureTasks(resources, run);
    const known = (keys = []) => keys.filter((key) => all.some((task) => task.key === key));
    return all.map((task) => ({ ...task, needs: known(task.needs), needsId: known(task.needsId) }));
  };
  const deadlineSeconds = () => 600;
  const prune = { name: 'Prune', tasks: () => pruneTasks(resources), deadlineSeconds };
  return drive([{ name: 'Network', tasks, deadlineSeconds }, prune], record, options);
}

export function tearDown(resources, record, options?) {
  const tasks = () => removalTasks(resources, resources);
  return drive({ keepGoing: { name: 'Delete network', tasks, deadlineSeconds: () => 600 } }, record, options);
}
