// One cluster of real agents. Its real secrets are looked for wherever they must not be, and its machines' calls judged.

import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { DynamoDB, paginateScan } from '@aws-sdk/client-dynamodb';
import { paginateGetExecutionHistory, paginateListExecutions, SFN } from '@aws-sdk/client-sfn';
import { keys } from '../../lib/protocol/layout';
import { Bucket } from '../../lib/store/bucket/bucket';
import { AWKWARD } from '../agent/fixtures';
import { type Cloud, startCloud } from '../support/cloud';
import { sharedSetUp } from '../support/story';
import { apply, clusterNow, groupOf, http, purge, SMALL, start, succeed, until } from '../support/workflows';
import { judge } from './judge';

jest.setTimeout(1_200_000);

let cloud: Cloud;
let bucket: Bucket;
let id: string;
const secrets = new Map<string, string>();

const spec = {
  ...SMALL,
  backup: { copyTo: 's3://copies/etcd' },
  workers: [
    {
      ...SMALL.workers[0],
      volumes: [{ size: 1, mountPath: '/data' }],
      files: [{ path: '/etc/awkward', content: AWKWARD }],
    },
  ],
};

async function all(pages: AsyncIterable<unknown>) {
  const found = [];
  for await (const page of pages) found.push(page);
  return found;
}

/** A private part of a PEM key. The first line is much the same in all, and an RSA key starts with its public modulus. */
const telling = (pem: string) => pem.split('\n')[pem.includes('RSA PRIVATE') ? 14 : 2].slice(0, 32);

async function noteSecrets() {
  const pki = await bucket.readJson(keys.pki(id));
  for (const name of ['ca', 'etcdCa', 'frontProxyCa', 'serviceAccount']) secrets.set(name, telling(pki[name].key));
  secrets.set('userCa', telling((await bucket.readJson(keys.userCa(id))).key));
  secrets.set('secretsKey', pki.secretsKey);
  const { token, generation } = await bucket.readJson(keys.join(id));
  secrets.set(`join token ${generation}`, token.split('.')[1]);
}

/** Also in base64, at each of the three offsets that a value can have in a longer text. */
function spellings(secret: string) {
  const encoded = [0, 1, 2].map((offset) => btoa(' '.repeat(offset) + secret).slice(4, -4));
  return [secret, encodeURIComponent(secret), ...encoded];
}

const secretsIn = (text: string) =>
  [...secrets].filter(([, secret]) => spellings(secret).some((each) => text.includes(each))).map(([name]) => name);

const places = {
  async 'user data'() {
    const { ec2 } = cloud.clients;
    const { LaunchTemplates } = await ec2.describeLaunchTemplates({});
    return Promise.all(
      LaunchTemplates.map(({ LaunchTemplateId }) => ec2.describeLaunchTemplateVersions({ LaunchTemplateId })),
    );
  },
  async "the executions' histories"() {
    const client = new SFN(cloud.clients.config);
    const histories = [];
    for (const stateMachineArn of Object.values(cloud.stack.stateMachines)) {
      for (const { executions } of await all(paginateListExecutions({ client }, { stateMachineArn }))) {
        for (const { executionArn } of executions) {
          histories.push(await all(paginateGetExecutionHistory({ client }, { executionArn })));
        }
      }
    }
    return histories;
  },
  async "SSM's commands and their output"() {
    const asked = cloud.calls().filter(({ action }) => action === 'GetCommandInvocation');
    const distinct = new Map(asked.map(({ params }) => [params.CommandId, params]));
    return Promise.all([...distinct.values()].map((params) => cloud.clients.ssm.getCommandInvocation(params)));
  },
  "the functions' logs": () => readdirSync(cloud.logs).map((name) => readFileSync(join(cloud.logs, name), 'utf8')),
  'the table': () =>
    all(paginateScan({ client: new DynamoDB(cloud.clients.config) }, { TableName: cloud.stack.table })),
  'the parameters of any call': () => cloud.calls(),
  async "a viewer's answers"() {
    const paths = ['', '/operations', '/validation', '/machines', '/connection', '/backups'];
    return Promise.all(paths.map((path) => http(cloud, 'GET', `/clusters/demo${path}`)));
  },
  async "objects outside the stack's key, but for the join token's own"() {
    const objects = [];
    for (const { key } of await bucket.list('')) {
      const { Body, SSEKMSKeyId } = await bucket.client.getObject({ Bucket: bucket.name, Key: key });
      const text = await Body.transformToString();
      if (!SSEKMSKeyId && key !== keys.join(id)) objects.push(text);
    }
    return objects;
  },
};

const setUp = sharedSetUp(
  async () => {
    cloud = await startCloud({ machines: 'process' });
    bucket = new Bucket(cloud.stack.bucket, cloud.clients.s3);
    await cloud.clients.s3.createBucket({ Bucket: 'copies' });
    await apply(cloud, 'demo', spec);
    ({ id } = await clusterNow(cloud, 'demo'));
    await noteSecrets();

    const command = await start(cloud, 'POST', '/clusters/demo/backups');
    const state = async () => (await http(cloud, 'GET', `/clusters/demo/commands/${command.id}`)).body.status;
    await until(async () => (await state()) === 'succeeded');
    const [backup] = (await http(cloud, 'GET', '/clusters/demo/backups')).body.items;
    await succeed(cloud, 'POST', '/clusters/demo/drill', {});
    await succeed(cloud, 'POST', '/clusters/demo/restore', { backup: backup.id });
    await noteSecrets();
  },
  () => cloud?.stop(),
);

test('the search finds the secrets where they belong, as they are and in base64', async () => {
  const objects = await Promise.all([keys.pki(id), keys.userCa(id), keys.join(id)].map((key) => bucket.read(key)));
  const text = objects.map(({ body }) => body).join();
  const current = [...secrets.keys()].filter((name) => name !== 'join token 1');
  expect(current).toHaveLength(7);
  expect(secretsIn(text)).toEqual(expect.arrayContaining(current));
  expect(secretsIn(btoa(text))).toEqual(expect.arrayContaining(current));
});

test.each(Object.keys(places))('no secret is in %s', async (place) => {
  const found = await places[place]();
  expect(found.length).toBeGreaterThan(0);
  expect(secretsIn(JSON.stringify(found))).toEqual([]);
});

test('nothing is kept in SSM parameters', () => {
  expect(cloud.calls().filter(({ action }) => action === 'PutParameter')).toEqual([]);
});

test("a user's text reaches the machine as it was written", async () => {
  const [{ InstanceId }] = (await groupOf(cloud, 'demo', 'default')).Instances;
  const path = join(cloud.home, 'local/machines/machines', InstanceId, 'etc/awkward');
  expect(existsSync(path) && readFileSync(path, 'utf8')).toBe(AWKWARD);
});

test("AWS would have refused none of the agents' calls", async () => {
  setUp.useUp();
  await purge(cloud, 'demo');
  const { denials, used } = await judge(await cloud.evidence());
  expect(denials).toEqual([]);
  expect([...used.get(`${id}-worker`)]).toEqual(expect.arrayContaining(['s3:GetObject', 's3:PutObject']));
  expect([...used.get(`${id}-control-plane`)]).toEqual(expect.arrayContaining(['ec2:AttachVolume', 'kms:Decrypt']));
});
