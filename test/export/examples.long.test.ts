// Exports through the CLI, and runs OpenTofu against the same local cloud as Slipway.
import { mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { type Clients, clientsOf } from '../../local-cloud/endpoint/clients';
import { beyond, shapeOf } from '../support/account';
import { type Cloud, startCloud } from '../support/cloud';
import { tofuIn } from '../support/tofu';
import { accountOf, expectAccount, purge, succeed, until } from '../support/workflows';
import { EXAMPLES, exampleIn, POD_POLICY, wideSpec } from './fixtures';

jest.setTimeout(1_800_000);

let cloud: Cloud;
let root: string;
let aws: Clients;

beforeAll(async () => {
  root = mkdtempSync(join(tmpdir(), 'slipway-export-'));
  cloud = await startCloud({ timeScale: 10, settings: { allowedPolicies: [POD_POLICY] } });
  // These see no read lag.
  aws = clientsOf(cloud.awsEndpoint, cloud.region);
});
afterAll(async () => {
  await cloud.stop();
  if (!process.env.SLIPWAY_KEEP_TEST_HOMES) rmSync(root, { recursive: true, force: true });
});

async function exported(file: string, folder: string) {
  const out = join(root, folder);
  const run = await cloud.cli('export', 'terraform', '-f', file, '--out', out, '--json');
  expect(run).toMatchObject({ status: 0 });
  const tofu = await tofuIn(out, cloud);
  await tofu.checkFormat();
  await tofu.init();
  await tofu.validate();
  return { ...run.json(), tofu };
}

/** Without the cluster's id in IAM paths, and without the etcd volumes' attachment, which is the agent's work. */
function comparable(shape) {
  const plain = JSON.parse(JSON.stringify(shape), (key, value) => {
    if (key === 'Path') return value.replace(/-[a-z0-9]{8}\/(\w+\/)$/, '/$1');
    if (key === 'BlockDeviceMappings') return value.filter(({ Ebs }) => Ebs?.DeleteOnTermination !== false);
    const isEtcdVolume = value?.resource?.startsWith('etcd-volume/');
    return isEtcdVolume ? { ...value, Attachments: undefined, State: undefined } : value;
  });
  return Object.keys(plain).map((kind) => [kind, plain[kind].map((item) => JSON.stringify(item)).sort()]);
}

test.each([...EXAMPLES, 'wide'])('%s: OpenTofu imports a live cluster unchanged, and makes the same', async (title) => {
  const text = await (title === 'wide' ? wideSpec(aws) : exampleIn(aws, title));
  const file = join(root, `${title}.spec`);
  writeFileSync(file, text);
  const before = await accountOf(cloud);
  const added = async () => comparable(shapeOf(beyond(await accountOf(cloud), before)));
  const fresh = await exported(file, `${title}-new`);
  expect(fresh).toMatchObject({ live: false, imports: 0 });
  await expectAccount(cloud, before);

  const { cluster } = await succeed(cloud, 'POST', '/clusters', text);
  const bySlipway = await added();
  const live = await exported(file, `${title}-live`);
  const plan = await live.tofu.plan();
  expect(plan.changes).toEqual([]);
  expect(plan.imports).toHaveLength(fresh.resources);
  for (const path of readdirSync(live.out).filter((name) => name.endsWith('.tf'))) {
    expect(readFileSync(join(live.out, path), 'utf8')).not.toMatch(/PRIVATE KEY|a-users-secret/);
  }
  await purge(cloud, cluster);

  await fresh.tofu.apply();
  // The groups launch their machines after the apply has ended.
  await until(async () => {
    expect(await added()).toEqual(bySlipway);
    return true;
  }, 60);
  expect((await fresh.tofu.plan()).changes).toEqual([]);
  await fresh.tofu.destroy();
  await expectAccount(cloud, before);
});
