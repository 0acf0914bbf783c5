// The real CDK command against the local cloud's endpoint.

import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { CloudFormation } from '@aws-sdk/client-cloudformation';
import { DynamoDB } from '@aws-sdk/client-dynamodb';
import { Lambda } from '@aws-sdk/client-lambda';
import { deploy, findStack, synth, undeploy } from '../../lib/deploy';
import { describeStack, outputOf } from '../../lib/deploy/find';
import { clusterKey, LIST_INDEX, LISTED } from '../../lib/store/table/schema';
import { type Cloud, startCloud } from '../support/cloud';
import { step } from '../support/story';

jest.setTimeout(600_000);
const stack = 'Trial';
const ROLES = ['arn:aws:iam::123456789012:role/clusters/*'];
let cloud: Cloud;

beforeAll(async () => {
  cloud = await startCloud();
  Object.assign(process.env, {
    AWS_ENDPOINT_URL: cloud.awsEndpoint,
    AWS_ENDPOINT_URL_S3: cloud.awsEndpoint,
    CDK_S3_FORCE_PATH_STYLE: '1',
    CDK_HOME: join(cloud.home, 'cdk'),
  });
});
afterAll(() => cloud?.stop());

const output = async (name) => outputOf(await describeStack(stack, 'us-east-1'), name);
const writesSince = (from) =>
  cloud
    .calls()
    .slice(from)
    .filter(({ action }) => !/^(Get|Describe|List|Head|Query|Scan)/.test(action));

test('synthesis calls no AWS service, and names a bad setting', async () => {
  const from = cloud.calls().length;
  const template = await synth({ stack, sweepMinutes: 7 }, join(cloud.home, 'out'));
  expect(readFileSync(template, 'utf8')).toContain('rate(7 minutes)');
  await expect(synth({ sweepMinutes: 0 }, join(cloud.home, 'out'))).rejects.toThrow('cannot run every 0 minutes');
  expect(cloud.calls().slice(from)).toEqual([]);
});

test("it does not replace somebody else's stack", async () => {
  const TemplateBody = JSON.stringify({ Resources: { Queue: { Type: 'AWS::SQS::Queue' } } });
  await new CloudFormation(cloud.clients.config).createStack({ StackName: 'Other', TemplateBody });
  await expect(deploy({ stack: 'Other' })).rejects.toMatchObject({ code: 'StackNameTaken' });
});

test(
  'a new account is asked about, bootstrapped, deployed to twice, and undeployed',
  async () => {
    await step('nothing changes before the account and region are shown and agreed to', async () => {
      const from = cloud.calls().length;
      const lines = [];
      const confirm = async () => false;
      await expect(deploy({ stack, confirm, progress: (line) => lines.push(line) })).rejects.toMatchObject({
        code: 'NotConfirmed',
      });
      expect(lines[0]).toContain('Trial in account 123456789012, region us-east-1');
      await expect(findStack(stack)).rejects.toMatchObject({ code: 'StackNotFound' });
      expect(writesSince(from)).toEqual([]);
    });

    await step('where it may not bootstrap, it says how', async () => {
      await expect(deploy({ stack, permissionsBoundary: 'company' })).rejects.toMatchObject({
        hint: 'Run `npx cdk bootstrap aws://123456789012/us-east-1 --custom-permissions-boundary company`.',
      });
    });

    await step('it bootstraps, and deploys a second stack beside the first', async () => {
      const deployed = await deploy({ stack, allowedRoles: ROLES });
      expect(deployed).toEqual({
        apiUrl: expect.stringMatching(/^https:\/\/\w+\.execute-api\..*\/v1$/),
        region: 'us-east-1',
      });
      expect((await findStack()).apiUrl).not.toBe(deployed.apiUrl);
      const { Environment } = await new Lambda(cloud.clients.config).getFunctionConfiguration({
        FunctionName: 'Trial-apply',
      });
      expect(JSON.parse(Environment.Variables.SLIPWAY_STACK_SETTINGS)).toMatchObject({
        name: stack,
        allowed: { roles: ROLES },
      });
    });

    await step('a second deploy keeps the settings that it is not given, and the table', async () => {
      const table = await output('table');
      await deploy({ stack, sweepMinutes: 10 });
      expect(JSON.parse(await output('settings'))).toEqual({ allowedRoles: ROLES, sweepMinutes: 10 });
      expect(await output('table')).toBe(table);
    });

    await step(
      'undeploy is refused while a cluster exists, and then leaves the table, the bucket and the key',
      async () => {
        const dynamodb = new DynamoDB(cloud.clients.config);
        const TableName = await output('table');
        const { pk, sk } = clusterKey('demo');
        const Key = { pk: { S: pk }, sk: { S: sk } };
        await dynamodb.putItem({
          TableName,
          Item: { ...Key, [LIST_INDEX.partitionKey]: { S: LISTED }, name: { S: 'demo' } },
        });
        await expect(undeploy({ stack })).rejects.toThrow('still has clusters: demo.');

        await dynamodb.deleteItem({ TableName, Key });
        const { kept } = await undeploy({ stack });
        await expect(findStack(stack)).rejects.toMatchObject({ code: 'StackNotFound' });
        expect((await dynamodb.listTables({})).TableNames).toContain(kept.table);
        expect((await cloud.clients.s3.listBuckets({})).Buckets.map(({ Name }) => Name)).toContain(kept.bucket);
      },
    );
  },
  5 * 600_000,
);
