// A later release is deployed over a stack that has one cluster ready and another half made.

import { execFile } from 'node:child_process';
import { appendFileSync, cpSync, readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { packageRoot } from '../../lib/package-root';
import { keys } from '../../lib/protocol/layout';
import { sha256 } from '../../lib/sha256';
import { type Cloud, startCloud } from '../support/cloud';
import { step } from '../support/story';
import { apply, clusterNow, ended, http, operationNow, SMALL, specOf, start, until } from '../support/workflows';

jest.setTimeout(900_000);

const OLDER_HEALTH_CHECK = {
  HealthCheckIntervalSeconds: 10,
  HealthCheckTimeoutSeconds: 10,
  UnhealthyThresholdCount: 2,
};

let cloud: Cloud;
let TargetGroupArn;
let running;
let statusAfterDeploy;
let machines;
let agents: { old: string; later: string };

const machinesOf = async (name) =>
  (await http(cloud, 'GET', `/clusters/${name}/machines`)).body.items.map(({ instanceId }) => instanceId).sort();

async function agentsOf(name) {
  const Prefix = keys.agent((await clusterNow(cloud, name)).id, '').replace(/[^/]*$/, '');
  const { Contents } = await cloud.clients.s3.listObjectsV2({ Bucket: cloud.stack.bucket, Prefix });
  return Contents.flatMap(({ Key }) => /[0-9a-f]{64}/.exec(Key) ?? []);
}

/** This build with another agent. */
function laterRelease() {
  const root = join(cloud.home, 'later');
  for (const part of ['dist', 'package.json']) cpSync(join(packageRoot(), part), join(root, part), { recursive: true });
  symlinkSync(join(packageRoot(), 'node_modules'), join(root, 'node_modules'));
  const agent = join(root, 'dist/lambdas/apply/agent.js');
  const old = sha256(readFileSync(agent));
  appendFileSync(agent, '// later\n');
  agents = { old, later: sha256(readFileSync(agent)) };
  return join(root, 'dist/bin/slipway.js');
}

beforeAll(async () => {
  cloud = await startCloud({ timeScale: 3 });
  await apply(cloud, 'ready', SMALL);
  machines = await machinesOf('ready');
  [{ TargetGroupArn }] = (await cloud.clients.elbv2.describeTargetGroups({})).TargetGroups;
  await cloud.clients.elbv2.modifyTargetGroup({ TargetGroupArn, ...OLDER_HEALTH_CHECK });
  await cloud.faults([{ service: 'autoscaling', action: 'CreateAutoScalingGroup', error: 'Throttling', status: 400 }]);
  running = await start(cloud, 'PUT', '/clusters/half', specOf('half', SMALL));
  await until(async () => cloud.calls().some(({ error }) => error === 'Throttling'));

  const env = { ...process.env, ...cloud.env, CDK_HOME: join(cloud.home, 'cdk') };
  await promisify(execFile)(process.execPath, [laterRelease(), 'deploy', '--yes'], { env, cwd: cloud.home });
  statusAfterDeploy = (await operationNow(cloud, running)).status;
  await cloud.faults();
});
afterAll(() => cloud?.stop());

test('the running operation goes on in its one execution, and keeps the agent that it began with', async () => {
  expect(statusAfterDeploy).toBe('running');
  const operation = await ended(cloud, running);
  expect([operation.status, operation.executions.length]).toEqual(['succeeded', 1]);
  expect(await agentsOf('half')).toEqual([agents.old]);
});

test(
  'an apply of the ready cluster replaces no machine, and brings its health check up to date',
  async () => {
    await step('the ready cluster stays valid, and applying its spec again replaces no machine', async () => {
      const { failures, warnings } = (await cloud.cli('validate', 'ready', '--json')).json();
      expect([failures, warnings.filter(({ kind }) => kind === 'Roll')]).toEqual([[], []]);
      expect((await http(cloud, 'POST', '/clusters/ready/plan', specOf('ready', SMALL))).body.changes).toEqual([]);
      await apply(cloud, 'ready', SMALL);
      expect(await machinesOf('ready')).toEqual(machines);
      expect(machines).toHaveLength(2);
    });

    await step("that apply has brought an older release's health check up to date", async () => {
      const { TargetGroups } = await cloud.clients.elbv2.describeTargetGroups({ TargetGroupArns: [TargetGroupArn] });
      expect(TargetGroups).toMatchObject([{ HealthCheckIntervalSeconds: 5, HealthCheckTimeoutSeconds: 4 }]);
    });
  },
  2 * 900_000,
);

test('a new cluster gets the later agent', async () => {
  await apply(cloud, 'new', SMALL);
  expect(await agentsOf('new')).toEqual([agents.later]);
});
