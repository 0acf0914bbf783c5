// Names and values that `check` accepts, and that JavaScript, DynamoDB or AWS treat specially. The machines are modelled.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { keys } from '../../lib/protocol/layout';
import { expectSettled, type Fleet, startFleet, withWorkers } from '../support/fleet';
import { apply, clusterNow, http, purge, SMALL, succeed } from '../support/workflows';

jest.setTimeout(300_000);

let fleet: Fleet;
const ROLE_POLICY = 'arn:aws:iam::123456789012:policy/pods';
beforeAll(async () => {
  fleet = await startFleet();
  const Statement = [{ Effect: 'Allow', Action: 's3:GetObject', Resource: '*' }];
  const PolicyDocument = JSON.stringify({ Version: '2012-10-17', Statement });
  await fleet.aws.iam.createPolicy({ PolicyName: 'pods', PolicyDocument });
});
afterAll(() => fleet?.stop());

test.concurrent('workers named like the control plane are ready, and are not rolled with it', async () => {
  const spec = withWorkers([{ name: 'control-plane-tools' }], { timeouts: { bootstrap: '2m' } });
  await apply(fleet, 'tools', spec);
  await expectSettled(fleet, 'tools', spec);
  const workers = await fleet.ids('tools', 'control-plane-tools');
  await succeed(fleet, 'POST', '/clusters/tools/roll', { group: 'control-plane' });
  expect(await fleet.ids('tools', 'control-plane-tools')).toEqual(workers);
});

test.concurrent('a cluster, a group, a subnet, a tag, a label and a flag may be named constructor', async () => {
  const name = 'constructor';
  const map = { constructor: 'a', toString: 'b', hasOwnProperty: 'c', ref: 'vpc', attribute: 'id' };
  const spec = withWorkers([{ name, subnets: [name], labels: map, kubelet: { extraArgs: { constructor: 'a' } } }], {
    tags: map,
    network: { subnets: [{ name, zone: 'us-east-1a', type: 'public' }] },
  });
  await apply(fleet, name, spec);
  await expectSettled(fleet, name, spec);
  expect((await clusterNow(fleet, name)).spec).toMatchObject({ tags: map, workers: [{ labels: map }] });
  expect(await fleet.cli('diagnose', name, '--out', fleet.home)).toMatchObject({ status: 0 });
  const file = join(fleet.home, 'printed.yaml');
  writeFileSync(file, (await fleet.cli('get', name, '--spec')).stdout);
  expect(await fleet.cli('export', 'terraform', '-f', file, '--out', join(fleet.home, 'hcl'))).toMatchObject({
    status: 0,
  });
  await purge(fleet, name);
});

const DEEP = JSON.parse(`${'['.repeat(32)}1${']'.repeat(32)}`);

test.concurrent.each([
  ['numbers', { big: 2 ** 63, huge: 1e300, tiny: 1e-200 }],
  ['nesting', { '': { constructor: { name: 'Set' } }, in: { deep: DEEP } }],
])("a chart's values reach the agent whatever %s they hold", async (cluster, values) => {
  const chart = { repo: 'https://charts.example.com', name: 'app', version: '1.0.0', values: { values, n: 2 ** 60 } };
  const spec = { ...SMALL, addons: [{ name: 'constructor', chart }] };
  await apply(fleet, cluster, spec);
  await expectSettled(fleet, cluster, spec);
  const { id } = await clusterNow(fleet, cluster);
  const requests = await fleet.list(keys.commandRequest(id, '').replace('.json', ''));
  const addons = (await Promise.all(requests.map(fleet.read))).flatMap(({ args }) => args.addons ?? []);
  expect(addons.find(({ name }) => name === 'constructor').source.values).toEqual(chart.values);
  const listed = (await http(fleet, 'GET', '/clusters')).body.items.find(({ name }) => name === cluster);
  expect(listed.spec.addons[0].chart.values).toEqual(chart.values);
});

test.concurrent('the longest names of a cluster, a group, a tag and service accounts work', async () => {
  const dotted = (length, last) => last.padStart(length, 'x').replace(/(x{62})x(?=.)/g, '$1.');
  const name = dotted(200, 'a');
  const serviceAccounts = [dotted(191, 'a'), dotted(253, 'a'), dotted(253, 'b')].map((account) => ({
    namespace: 'n'.repeat(63),
    name: account,
    policyArns: [ROLE_POLICY],
  }));
  const tags = Object.fromEntries(Array.from({ length: 40 }, (_, n) => [`${n}`.padStart(128, 'k'), 'v'.repeat(256)]));
  const spec = withWorkers([{ name: 'g'.repeat(63), policyArns: [ROLE_POLICY] }], { tags, iam: { serviceAccounts } });
  await apply(fleet, name, spec);
  await expectSettled(fleet, name, spec);
  const { id } = await clusterNow(fleet, name);
  const roles = async () =>
    (await fleet.aws.iam.listRoles({})).Roles.filter(({ Path }) => Path.endsWith(`/${id}/pods/`));
  expect(await roles()).toHaveLength(3);
  await purge(fleet, name);
  expect(await roles()).toEqual([]);
});
