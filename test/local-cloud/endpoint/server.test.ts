import { readFileSync } from 'node:fs';
import { DynamoDB } from '@aws-sdk/client-dynamodb';
import { paginateDescribeSubnets } from '@aws-sdk/client-ec2';
import { Lambda } from '@aws-sdk/client-lambda';
import { ServiceQuotas } from '@aws-sdk/client-service-quotas';
import { type Clients, clientsOf } from '../../../local-cloud/endpoint/clients';
import { FAULTS_PATH, HELD_PATH } from '../../../local-cloud/endpoint-server';
import { parseQuotas } from '../../../local-cloud/rules/quotas/limits';
import { startEndpoint, type TestEndpoint } from '../../support/endpoint';
import { eventually } from '../../support/eventually';
import { sharedSetUp } from '../../support/story';
import { byTag, manualClock, network, refusal, tagged, ubuntu } from './fixtures';

let endpoint: TestEndpoint;
let advance: (seconds: number) => Promise<void>;
let aws: Clients;
const crashed = [];
const limits = { vpcs: 3, 'L-0263D0A3': 2, natGateways: 1, networkLoadBalancers: 0, onDemandVcpus: 5, spotVcpus: 2 };

const setUp = sharedSetUp(
  async () => {
    const onCrash = (call) => crashed.push(call.caller);
    endpoint = await startEndpoint({ latency: 'aws', seed: 7, shortPages: true, quotas: parseQuotas(limits), onCrash });
    advance = manualClock(endpoint.context.clock);
    aws = endpoint.clients;
  },
  () => endpoint.stop(),
);
afterEach(() => endpoint.setFaults([]));

describe('faults', () => {
  const create = (name, ec2 = aws.ec2) => refusal(ec2.createInternetGateway(tagged('internet-gateway', name)));
  const count = async (name) =>
    (await endpoint.context.aws.ec2.describeInternetGateways({ Filters: byTag(name) })).InternetGateways.length;

  test.each([
    ['before', 'Injected', 0, 500],
    ['after', 'Injected', 1, 500],
    ['crash', 'socket hang up', 1, 0],
  ])('%s: the caller gets %s, and %i is made', async (when, error, made, status) => {
    endpoint.setFaults([{ service: 'ec2', action: 'CreateInternetGateway', times: 1, when }]);
    await expect(aws.ec2.createInternetGateway(tagged('internet-gateway', when))).rejects.toThrow(error);
    expect(endpoint.calls().at(-1)).toMatchObject({ action: 'CreateInternetGateway', status, fault: when });
    expect(await count(when)).toBe(made);
    expect(await create(when)).toBe('no refusal');
    expect(crashed.splice(0)).toEqual(when === 'crash' ? ['test'] : []);
  });

  test('empty: a listing has nothing for a moment', async () => {
    endpoint.setFaults([{ service: 'ec2', action: 'Describe*', times: 1, when: 'empty' }]);
    expect((await aws.ec2.describeVpcs({})).Vpcs).toBeUndefined();
    expect((await aws.ec2.describeVpcs({})).Vpcs).toHaveLength(1);
  });

  test('empty: an object is missing, and its folder has no contents', async () => {
    const [Bucket, Key] = ['emptied', 'folder/object'];
    await aws.s3.createBucket({ Bucket });
    await aws.s3.putObject({ Bucket, Key, Body: 'there' });
    endpoint.setFaults([{ service: 's3', times: 3, when: 'empty' }]);
    await expect(aws.s3.getObject({ Bucket, Key })).rejects.toMatchObject({ name: 'NoSuchKey' });
    await expect(aws.s3.headObject({ Bucket, Key })).rejects.toMatchObject({ name: 'NotFound' });
    expect(await aws.s3.listObjectsV2({ Bucket })).toMatchObject({ KeyCount: 0, IsTruncated: false });
    expect((await aws.s3.listObjectsV2({ Bucket })).Contents).toHaveLength(1);
  });

  test.each([
    ['it is let go', () => fetch(endpoint.url + HELD_PATH, { method: 'DELETE' })],
    ['the faults are replaced', () => endpoint.setFaults([])],
  ])('hold: a call has no effect until %s', async (name, letGo) => {
    endpoint.setFaults([{ service: 'ec2', action: 'CreateInternetGateway', when: 'hold' }]);
    const made = create(name);
    const held = await eventually(async () => (await fetch(endpoint.url + HELD_PATH)).json());
    expect(held).toMatchObject({ action: 'CreateInternetGateway', caller: 'test' });
    expect(await count(name)).toBe(0);
    await letGo();
    expect([await made, await count(name)]).toEqual(['no refusal', 1]);
  });

  test('skip, every, times and caller choose the calls', async () => {
    const fault = { service: 'ec2', caller: 'apply-*', error: 'RequestLimitExceeded', skip: 1, every: 3, times: 2 };
    endpoint.setFaults([fault]);
    const { ec2 } = clientsOf(endpoint.url, 'us-east-1', 'apply-function');
    const struck = [];
    for (let number = 1; number <= 10; number++) {
      expect(await create('other')).toBe('no refusal');
      if ((await create('chosen', ec2)) === fault.error) struck.push(number);
    }
    expect(struck).toEqual([4, 7]);
  });

  test.each([
    ['iam', 'ListRoles', () => aws.iam.listRoles({})],
    ['route53', 'ListHostedZones', () => aws.route53.listHostedZones({})],
    ['s3', 'GetObject', () => aws.s3.getObject({ Bucket: 'bucket', Key: 'a/b' })],
    ['ssm', 'GetParameter', () => aws.ssm.getParameter({ Name: 'a' })],
    ['lambda', 'Invoke', () => new Lambda(aws.config).invoke({ FunctionName: 'f' })],
  ])('%s reads a fault in its own protocol', async (service, action, call) => {
    endpoint.setFaults([{ service, action, error: 'Broken', status: 418, message: 'a <b> & c' }]);
    const expected = { name: 'Broken', message: 'a <b> & c', $metadata: { httpStatusCode: 418 } };
    await expect(call()).rejects.toMatchObject(expected);
  });

  test('a bad list is refused by field, and the active faults stay', async () => {
    const put = (faults) => fetch(endpoint.url + FAULTS_PATH, { method: 'PUT', body: JSON.stringify(faults) });
    expect((await put([{ service: 'iam', error: 'Throttling' }])).status).toBe(200);
    const refused = await put([{ service: 'ec2' }, { service: 'EC2', when: 'soon', tims: 1 }]);
    expect(refused.status).toBe(400);
    expect((await refused.json()).message).toMatch(/fault 2: service: must be a signing name.*fault 2: when.*tims/);
    expect((await (await put({})).json()).message).toContain('array');
    expect(await refusal(aws.iam.listRoles({}))).toBe('Throttling');
  });
});

test('the call log has one line a call, with what IAM would judge and without payloads', async () => {
  const start = endpoint.calls().length;
  const secret = 'c2VjcmV0IHZhbHVl';
  await aws.s3.createBucket({ Bucket: 'logged' });
  await aws.s3.putObject({ Bucket: 'logged', Key: 'a b/c', Body: secret, ServerSideEncryption: 'aws:kms' });
  await aws.ssm.putParameter({ Name: 'key', Type: 'SecureString', Value: secret });
  await refusal(new DynamoDB(aws.config).putItem({ TableName: 'none', Item: { PK: { S: secret } } }));
  const template = { LaunchTemplateName: 'logged', LaunchTemplateData: { UserData: secret } };
  const { LaunchTemplate } = await aws.ec2.createLaunchTemplate(template);
  await endpoint.context.aws.ec2.describeVpcs({});

  expect(endpoint.calls().slice(start)).toMatchObject([
    { service: 's3', action: 'CreateBucket', status: 200, caller: 'test' },
    { action: 'PutObject', params: { Bucket: 'logged', Key: 'a b/c', 'x-amz-server-side-encryption': 'aws:kms' } },
    { service: 'ssm', action: 'PutParameter', params: { Name: 'key' } },
    { service: 'dynamodb', status: 400, error: 'ResourceNotFoundException', params: { TableName: 'none' } },
    { service: 'ec2', action: 'CreateLaunchTemplate', created: LaunchTemplate.LaunchTemplateId },
  ]);
  expect(readFileSync(endpoint.callLog, 'utf8')).not.toContain(secret);
});

test('a call that moto lacks gets an error that names it', async () => {
  await expect(aws.iam.getContextKeysForCustomPolicy({})).rejects.toThrow(/does not support this iam:\w+ call/);
});

test('short pages come to a client that asks for no page size', async () => {
  const sizes = [];
  for await (const page of paginateDescribeSubnets({ client: aws.ec2 }, {})) sizes.push(page.Subnets.length);
  expect(sizes).toEqual([2, 2, 2]);
});

test('a burst beyond the rate limit is throttled until the bucket refills', async () => {
  await advance(60);
  const burst = async (size) => {
    const outcomes = await Promise.all(Array.from({ length: size }, () => refusal(aws.route53.listHostedZones({}))));
    return outcomes.filter((outcome) => outcome === 'Throttling').length;
  };
  expect(await burst(53)).toBe(3);
  await advance(1);
  expect(await burst(11)).toBe(1);
  await advance(60);
});

test('quotas are served and enforced, and a gateway takes the time drawn for its zone', async () => {
  setUp.useUp();
  const { ec2, elbv2, ssm, config } = aws;
  const { Quota } = await new ServiceQuotas(config).getServiceQuota({ ServiceCode: 'ec2', QuotaCode: 'L-0263D0A3' });
  expect(Quota.Value).toBe(2);
  const { SubnetId } = await network(ec2);
  await network(ec2);
  expect(await refusal(network(ec2))).toBe('VpcLimitExceeded');
  const [one, two] = [await ec2.allocateAddress({}), await ec2.allocateAddress({})];
  expect(await refusal(ec2.allocateAddress({}))).toBe('AddressLimitExceeded');
  const balancer = elbv2.createLoadBalancer({ Name: 'a', Type: 'network', Subnets: [SubnetId] });
  expect(await refusal(balancer)).toBe('TooManyLoadBalancersException');

  const machine = { ImageId: await ubuntu(ssm), InstanceType: 't3.medium', SubnetId, MinCount: 2, MaxCount: 2 };
  expect(await refusal(ec2.runInstances(machine))).toBe('no refusal');
  expect(await refusal(ec2.runInstances({ ...machine, MinCount: 1 }))).toBe('VcpuLimitExceeded');
  const spot = { ...machine, MinCount: 1, InstanceMarketOptions: { MarketType: 'spot' } };
  expect(await refusal(ec2.runInstances(spot))).toBe('no refusal');
  expect(await refusal(ec2.runInstances(spot))).toBe('MaxSpotInstanceCountExceeded');

  const { NatGateway } = await ec2.createNatGateway({ SubnetId, AllocationId: one.AllocationId });
  expect(await refusal(ec2.createNatGateway({ SubnetId, AllocationId: two.AllocationId }))).toBe(
    'NatGatewayLimitExceeded',
  );
  const state = async () =>
    (await ec2.describeNatGateways({ NatGatewayIds: [NatGateway.NatGatewayId] })).NatGateways[0].State;
  await advance(endpoint.context.duration('natGatewayCreate', 'us-east-1b') - 0.01);
  expect(await state()).toBe('pending');
  await advance(0.02);
  expect(await state()).toBe('available');
});
