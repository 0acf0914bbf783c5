// One cluster's life, through the deployed API and state machines, on modelled machines.
import { listAccount } from '../support/account';
import { type Cloud, startCloud } from '../support/cloud';
import { apply, clusterNow, ended, expectAccount, groupOf, http, purge, specOf, until } from '../support/workflows';

let cloud: Cloud;
let empty;
let create;
/** The operations that the tests have started, newest first. */
const started = ['create'];

beforeAll(async () => {
  cloud = await startCloud({ timeScale: 5 });
  empty = await listAccount(cloud.awsEndpoint, cloud.region);
  const posted = await http(cloud, 'POST', '/clusters', 'metadata: {name: demo}');
  expect(posted.status).toBe(202);
  create = await ended(cloud, posted.body);
}, 600_000);
// `delete --purge` leaves the account as it was, and the operations readable.
afterAll(async () => {
  await purge(cloud, 'demo');
  await expectAccount(cloud, empty);
  expect((await http(cloud, 'GET', '/clusters/demo')).status).toBe(404);
  expect((await cloud.cli('list', '--json')).json()).toEqual([]);
  const operations = (await cloud.cli('operations', 'demo', '--json')).json();
  expect(operations.map(({ kind, status }) => `${kind} ${status}`)).toEqual(
    ['delete', ...started].map((kind) => `${kind} succeeded`),
  );
}, 300_000);
afterAll(() => cloud?.stop());

test('a spec with only a name becomes a ready cluster, in named steps', async () => {
  expect(create.error).toBeUndefined();
  expect(create.steps.map(({ name }) => name).sort()).toEqual(
    [
      'Preflight',
      'Network',
      'Request gateways and load balancer',
      'Routes and firewall',
      'Egress',
      'Identity',
      'Backup store',
      'Load balancer',
      'Instance groups',
      'Machines launched',
      'etcd and API up',
      'Members joined',
      'Network plugin and cloud controller',
      'Nodes ready',
      'API through the load balancer',
      'Add-ons',
      'Stage downloads',
      'Prune',
      'First etcd snapshot',
      'Validate',
    ].sort(),
  );
  expect(create.steps.filter(({ status, endedAt }) => status !== 'succeeded' || !endedAt)).toEqual([]);
  expect(create.executions[0].consoleUrl).toContain(create.executions[0].arn.split(':').at(-1));
  expect(await clusterNow(cloud, 'demo')).toMatchObject({ phase: 'ready', validation: { valid: true } });
}, 300_000);

test('a cluster without Route 53 makes no call to it', () => {
  expect(cloud.calls().filter(({ service, caller }) => service === 'route53' && caller.startsWith('Slipway'))).toEqual(
    [],
  );
});

test('validate lists the groups and a Ready node for each instance', async () => {
  const run = await cloud.cli('validate', 'demo', '--json');
  expect(run.status).toBe(0);
  const { instanceGroups, nodes } = run.json();
  expect(instanceGroups.map(({ name, min }) => [name, min])).toEqual([
    ['control-plane-1', 1],
    ['default', 2],
  ]);
  expect(nodes.map(({ role, ready }) => `${role} ${ready}`).sort()).toEqual([
    'control-plane true',
    'worker true',
    'worker true',
  ]);
});

test('after an apply, the plan is empty', async () => {
  const plan = await http(cloud, 'POST', '/clusters/demo/plan', specOf('demo'));
  expect(plan.body).toMatchObject({ changes: [], problems: [] });
});

test('a group deleted behind its back is named by validate, degrades the cluster, and comes back with apply', async () => {
  const { AutoScalingGroupName } = await groupOf(cloud, 'demo', 'default');
  await cloud.clients.autoScaling.deleteAutoScalingGroup({ AutoScalingGroupName, ForceDelete: true });
  await until(async () => !(await groupOf(cloud, 'demo', 'default')));

  const run = await cloud.cli('validate', 'demo', '--json');
  expect(run.status).toBe(1);
  expect(run.json().failures).toContainEqual(expect.objectContaining({ kind: 'InstanceGroup', name: 'default' }));
  // Nobody asks for this sweep: the stack's schedule starts it.
  await until(async () => (await clusterNow(cloud, 'demo')).phase === 'degraded');
  expect((await cloud.cli('sweep', '--json')).json()).toMatchObject({ clusters: 1, invalid: ['demo'] });

  started.unshift('update');
  await apply(cloud, 'demo');
  expect((await clusterNow(cloud, 'demo')).phase).toBe('ready');
}, 400_000);
