// What a plan shows of a running cluster. The tests share one cluster.

import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { type Fleet, startFleet, withWorkers } from '../support/fleet';
import { expectNoChanges, withSpec } from '../support/plans';
import { sharedSetUp } from '../support/story';

jest.setTimeout(600_000);

const [ANN, BOB] = ['ann', 'bob'].map((name) => `arn:aws:iam::123456789012:role/${name}`);
const object = (apiVersion, kind, name) => JSON.stringify({ apiVersion, kind, metadata: { name, namespace: 'shop' } });
const SETTINGS = object('v1', 'ConfigMap', 'settings');
const MANIFESTS = {
  'v1.yaml': [SETTINGS, object('apps/v1', 'Deployment', 'cart'), object('v1', 'PersistentVolumeClaim', 'orders')],
  'v2.yaml': [SETTINGS],
};
const web = (values) => ({
  name: 'web',
  chart: { repo: 'https://charts.example.com', name: 'web', version: '1.2.3', values },
});
const BEFORE = withWorkers([{ name: 'default' }], {
  access: [
    { principal: ANN, role: 'admin' },
    { principal: BOB, role: 'view' },
  ],
  addons: [
    { name: 'metrics-server' },
    { name: 'shop', manifest: 'v1.yaml' },
    web({ replicas: 2, password: 'first-pw' }),
  ],
  lifecycle: { deletionProtection: true },
});
const AFTER = {
  ...BEFORE,
  access: [{ principal: BOB, role: 'edit' }],
  addons: [{ name: 'shop', manifest: 'v2.yaml' }, web({ replicas: 3, password: 'second-pw' })],
  lifecycle: { ttl: '8h' },
};

let fleet: Fleet;
const plan = (spec, ...flags) => withSpec(fleet, 'plan', 'demo', spec, ...flags);

const setUp = sharedSetUp(
  async () => {
    fleet = await startFleet();
    for (const [file, objects] of Object.entries(MANIFESTS))
      writeFileSync(join(fleet.home, file), objects.join('\n---\n'));
    expect(await withSpec(fleet, 'create', 'demo', BEFORE)).toMatchObject({ status: 0 });
  },
  () => fleet?.stop(),
);

test('changes that touch nothing in AWS are shown with their old and new values, and with what they take away', async () => {
  const { stdout, status } = await plan(AFTER);
  expect(stdout).not.toContain('No changes.');
  expect(status).toBe(0);
  expect(stdout).toContain('spec.addons[web].chart.values.replicas: 2 -> 3');
  expect(stdout).toContain('spec.addons[web].chart.values.password: (hidden) -> (hidden)');
  expect(stdout).toMatch(/object +Deployment shop\/cart/);

  const answer = (await plan(AFTER, '--json')).json();
  expect(answer).toMatchObject({ changes: [], machines: [], apiOutage: false, monthlyCostChangeUsd: 0 });
  expect(Object.fromEntries(answer.specChanges.map(({ path, from, to }) => [path, [from, to]]))).toEqual({
    [`spec.access[${ANN}]`]: [{ principal: ANN, role: 'admin', groups: [] }, null],
    [`spec.access[${BOB}].role`]: ['view', 'edit'],
    'spec.addons[metrics-server]': [{ name: 'metrics-server', enabled: true }, null],
    'spec.addons[shop].manifest': [expect.stringMatching(/^upload:/), expect.stringMatching(/^upload:/)],
    'spec.addons[web].chart.values.password': ['first-pw', 'second-pw'],
    'spec.addons[web].chart.values.replicas': [2, 3],
    'spec.lifecycle.deletionProtection': [true, false],
    'spec.lifecycle.ttl': [null, '8h'],
  });
  expect(answer.takenAway).toMatchObject([
    { kind: 'access', name: ANN, detail: 'the role admin in the whole cluster' },
    { kind: 'addon', name: 'metrics-server' },
    { kind: 'object', name: 'Deployment shop/cart' },
  ]);
  expect(answer.addons.map(({ name }) => name)).toEqual(['slipway.access', 'shop', 'web']);
  expect(answer.notes[0]).toContain('will be deleted at');
});

test('a plan names the machines and why, the outage and the change in cost, and writes nothing', async () => {
  const [[member], [worker]] = [await fleet.ids('demo', 'control-plane'), await fleet.ids('demo', 'default')];
  const from = fleet.calls().length;
  const answer = await fleet.plan('demo', {
    ...withWorkers([{ name: 'default', min: 2, instanceTypes: ['t3.large'] }]),
    api: { extraArgs: { 'event-ttl': '2h' } },
  });
  expect(answer).toMatchObject({
    machines: [
      { id: member, group: 'control-plane-1', action: 'restart', reason: 'a change of api.extraArgs' },
      { id: worker, group: 'default', action: 'replace', reason: 'a change of instance type (t3.medium to t3.large)' },
    ],
    newMachines: [{ group: 'default', count: 1 }],
    apiOutage: true,
  });
  // Two t3.large for one t3.medium, and one more root volume and public address.
  expect(answer.monthlyCostChangeUsd).toBeCloseTo(730 * (2 * 0.0832 - 0.0416 + 0.005) + 40 * 0.08, 1);
  const calls = fleet.calls().slice(from);
  const actions = calls.filter(({ caller }) => /api/i.test(caller)).map(({ action }) => action);
  expect(actions).toContain('DescribeAutoScalingGroups');
  expect(actions.filter((action) => !/^(Describe|Get|List|Head|Query|BatchGet)/.test(action))).toEqual([]);
});

test('a pipeline learns from the exit status whether to apply, and applies only what was approved', async () => {
  setUp.useUp();
  await expectNoChanges(fleet, 'demo', BEFORE);
  expect((await plan(BEFORE, '--detailed-exitcode', '--ttl', '8h')).status).toBe(3);
  expect((await plan({ ...BEFORE, network: { cni: 'calico' } }, '--detailed-exitcode')).status).toBe(2);

  const approved = await plan(AFTER, '--detailed-exitcode', '--json');
  expect(approved.status).toBe(3);
  const apply = () => withSpec(fleet, 'apply', 'demo', AFTER, '--if-match', approved.json().etag);
  expect(await apply()).toMatchObject({ status: 0 });
  expect(await apply()).toMatchObject({ status: 2 });
  await expectNoChanges(fleet, 'demo', AFTER);
});
