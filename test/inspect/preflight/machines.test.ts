import { DynamoDB } from '@aws-sdk/client-dynamodb';
import { KMS } from '@aws-sdk/client-kms';
import { STACK_SETTINGS_VARIABLE } from '../../../lib/stack-settings';
import { addCluster } from '../../../lib/store/table/clusters';
import { LIST_INDEX, PARTITION_KEY, SORT_KEY } from '../../../lib/store/table/schema';
import { eventually, fast, resources, stack, startWorld } from '../../resources/compute/support';
import { converge, tearDown } from '../../support/resources';

let world: Awaited<ReturnType<typeof startWorld>>;
beforeAll(async () => {
  world = await startWorld({ quotas: { 'L-1216C47A': 10 } });
  process.env[STACK_SETTINGS_VARIABLE] = JSON.stringify(stack);
  const keySchema = (hash, range) => [
    { AttributeName: hash, KeyType: 'HASH' },
    { AttributeName: range, KeyType: 'RANGE' },
  ];
  const { name, partitionKey, sortKey } = LIST_INDEX;
  await new DynamoDB({}).createTable({
    TableName: stack.table,
    BillingMode: 'PAY_PER_REQUEST',
    KeySchema: keySchema(PARTITION_KEY, SORT_KEY),
    AttributeDefinitions: [PARTITION_KEY, SORT_KEY, partitionKey, sortKey].map((AttributeName) => ({
      AttributeName,
      AttributeType: 'S',
    })),
    GlobalSecondaryIndexes: [
      { IndexName: name, KeySchema: keySchema(partitionKey, sortKey), Projection: { ProjectionType: 'ALL' } },
    ],
  });
});
afterEach(() => {
  world.endpoint.setFaults([]);
  jest.restoreAllMocks();
});
afterAll(() => world.stop());

async function problems(spec, more = {}, network = world.network) {
  const result = await world.check(world.newRecord(spec), more, network);
  return Object.fromEntries(result.problems.map(({ path, message }) => [path, message]));
}
const saying = expect.stringMatching;

test('every problem with types, images, keys and security groups is reported at once', async () => {
  const kms = new KMS({});
  const { KeyId } = (await kms.createKey({})).KeyMetadata;
  await kms.disableKey({ KeyId });
  const workers = [
    { name: 'a', instanceTypes: ['t3.medium', 'zz9.large'] },
    { name: 'b', instanceTypes: ['t3.medium', 't4g.medium'] },
    {
      name: 'c',
      image: 'ami-0123456789abcdef0',
      securityGroups: ['sg-0123456789abcdef0'],
      volumeKmsKeyId: 'alias/none',
    },
  ].map((group) => ({ ...group, min: 0 }));
  const controlPlane = { instanceType: 't3.micro', etcdVolume: { kmsKeyId: KeyId } };
  expect(await problems({ kubernetesVersion: '1.37', controlPlane, workers })).toEqual({
    'spec.kubernetesVersion': saying(/1\.37.*1\.33\.4, 1\.34\.3/),
    'spec.controlPlane.instanceType': saying(/t3.micro is too small/),
    'spec.controlPlane.etcdVolume.kmsKeyId': saying(/Disabled/),
    'spec.workers[0].instanceTypes': saying(/no instance type zz9.large/),
    'spec.workers[1].instanceTypes': saying(/t4g.medium is arm64/),
    'spec.workers[2].image': saying(/no image ami-0123456789abcdef0/),
    'spec.workers[2].securityGroups[0]': saying(/does not exist/),
    'spec.workers[2].volumeKmsKeyId': saying(/alias\/none does not exist/),
  });
});

test('a type that its zone lacks is refused, with the zones that offer it', async () => {
  const zone = 'us-east-1e';
  const network = { ...world.network, subnets: [...world.network.subnets, { name: 'e', zone, type: 'private' }] };
  expect(await problems({ workers: [{ zones: [zone] }] }, {}, network)).toEqual({
    'spec.workers[0].instanceTypes': saying(/^t3.medium is not offered in us-east-1e. It is offered in us-east-1a, /),
  });
});

test("vCPUs are counted against the account's use, but not a cluster's own twice", async () => {
  const record = world.newRecord();
  await world.apply(record);
  const short = { 'spec.workers': saying(/L-1216C47A\) is 10, and 6 are in use. .* needs 6 more/) };
  await eventually(async () => expect(await problems({})).toEqual(short));
  expect((await world.check(record)).problems).toEqual([]);

  world.endpoint.setFaults([{ service: 'servicequotas', error: 'AccessDeniedException' }]);
  expect(await world.check(world.newRecord())).toMatchObject({ problems: [], unchecked: [saying(/GetServiceQuota/)] });
  await tearDown(resources, record, fast);
});

test('the exact version is the newest patch, a known one if that cannot be read, and then stays', async () => {
  const record = world.newRecord({ kubernetesVersion: '1.37' });
  const open = { stack: { ...stack, kubernetesVersions: undefined } };
  const fetching = jest.spyOn(globalThis, 'fetch').mockRejectedValue(new Error('offline'));
  expect(await world.check(record, open)).toMatchObject({
    machines: { kubernetesVersion: '1.37.4' },
    unchecked: [saying(/offline/)],
  });

  fetching.mockImplementation(async () => new Response('v1.37.9\n'));
  record.resolved = (await world.check(record, open)).machines;
  fetching.mockImplementation(async () => new Response('v1.37.10\n'));
  expect((await world.check(record, open)).machines.kubernetesVersion).toBe('1.37.9');
  record.spec.kubernetesVersion = '1.37.2';
  expect((await world.check(record, open)).problems).toMatchObject([{ message: saying(/cannot go back/) }]);
});

test('a stored image stays until its source changes or an update is asked for', async () => {
  const record = world.newRecord();
  record.resolved = (await world.check(record)).machines;
  const newest = record.resolved.images.default.id;
  record.resolved.images.default.id = 'ami-old';
  const imageOf = async (more = {}) => (await world.check(record, more)).machines.images.default;
  expect([(await imageOf()).id, (await imageOf({ updateImage: true })).id]).toEqual(['ami-old', newest]);
  record.spec.workers[0].image = 'ubuntu-24.04';
  expect(await imageOf()).toMatchObject({ source: 'ubuntu-24.04', id: expect.not.stringMatching(`old|${newest}`) });
});

test('an answer that is empty for a moment refuses nothing', async () => {
  const reads = ['DescribeInstanceTypes', 'DescribeInstanceTypeOfferings', 'DescribeImages'];
  world.endpoint.setFaults(reads.map((action) => ({ service: 'ec2', action, when: 'empty', times: 1 })));
  const { problems, unchecked } = await world.check(world.newRecord());
  expect([problems, unchecked]).toEqual([
    [],
    expect.arrayContaining([saying(/did not describe/), saying(/no offering/)]),
  ]);
});

test('members stay in their subnets when zones are added', async () => {
  const record = world.newRecord({ controlPlane: { count: 3 }, workers: [] });
  const two = { ...world.network, subnets: world.network.subnets.filter(({ zone }) => zone !== 'us-east-1c') };
  record.resolved = (await world.check(record, {}, two)).machines;
  record.spec.controlPlane.count = 5;
  const { memberSubnets } = (await world.check(record)).machines;
  expect(Object.values(memberSubnets).map((name) => name.at(-1))).toEqual(['a', 'b', 'a', 'c', 'b']);
});

test("a spec gets no policy, boundary or bucket that the stack's owner has not allowed", async () => {
  const admin = 'arn:aws:iam::aws:policy/AdministratorAccess';
  const spec = {
    workers: [{ policyArns: [admin] }],
    iam: { permissionsBoundary: admin, serviceAccounts: [{ namespace: 'a', name: 'b', policyArns: [admin] }] },
    backup: { copyTo: 's3://elsewhere/etcd' },
    addons: [{ name: 'a', manifest: `s3://${stack.bucket}/clusters/x/control-plane/pki.json` }],
  };
  const ownBucket = { 'spec.addons[0].manifest': saying(/stack's own bucket/) };
  expect(await problems(spec)).toEqual({
    'spec.workers[0].policyArns[0]': saying(/does not allow .*AdministratorAccess.*AmazonS3ReadOnlyAccess/),
    'spec.iam.serviceAccounts[0].policyArns[0]': saying(/does not allow/),
    'spec.iam.permissionsBoundary': saying(/no boundaries/),
    'spec.backup.copyTo': saying(/no buckets/),
    ...ownBucket,
  });
  const allowed = { policies: ['*'], boundaries: [admin], buckets: ['arn:aws:s3:::*'], roles: [] };
  expect(await problems(spec, { stack: { ...stack, allowed } })).toEqual(ownBucket);
});

describe('borrowed instance profiles', () => {
  const lenient = { stack: { ...stack, allowed: { ...stack.allowed, roles: ['arn:aws:iam::*:role/k8s-*'] } } };
  const borrowing = (member, worker) => ({
    controlPlane: { instanceProfile: member },
    workers: [{ instanceProfile: worker, min: 0 }],
  });
  const [MEMBER, WORKER] = ['spec.controlPlane.instanceProfile', 'spec.workers[0].instanceProfile'];

  beforeAll(async () => {
    const { iam } = world.aws;
    const trust = { Effect: 'Allow', Principal: { Service: 'ec2.amazonaws.com' }, Action: 'sts:AssumeRole' };
    const roles = { 'k8s-a': ['a', 'a2'], 'k8s-b': ['b'], 'k8s-c': ['c'], admin: ['admin'] };
    for (const [RoleName, profiles] of Object.entries(roles)) {
      await iam.createRole({
        RoleName,
        AssumeRolePolicyDocument: JSON.stringify({ Version: '2012-10-17', Statement: [trust] }),
      });
      for (const InstanceProfileName of profiles) {
        await iam.createInstanceProfile({ InstanceProfileName });
        await iam.addRoleToInstanceProfile({ InstanceProfileName, RoleName });
      }
    }
    await eventually(async () =>
      expect(Object.keys(await problems(borrowing('admin', 'a'), lenient))).toEqual([MEMBER]),
    );
  });

  test('must exist and be allowed, and a check that cannot be made blocks', async () => {
    expect(await problems(borrowing('admin', 'none'), lenient)).toEqual({
      [MEMBER]: saying(/does not allow .*role\/admin/),
      [WORKER]: saying(/none does not exist/),
    });
    world.endpoint.setFaults([{ service: 'dynamodb', error: 'AccessDeniedException' }]);
    expect((await problems(borrowing('a', 'b'), lenient))[MEMBER]).toMatch(/could not check/);
  });

  test("a control plane's role is shared with neither workers nor another cluster", async () => {
    expect(await problems(borrowing('a', 'a2'), lenient)).toEqual({
      [WORKER]: saying(/also the control plane's role/),
    });
    const first = world.newRecord(borrowing('a', 'b'), { name: 'first' });
    first.resolved = (await world.check(first, lenient)).machines;
    await addCluster(first);
    expect((await world.check(first, lenient)).problems).toEqual([]);
    expect(await problems(borrowing('a2', 'b'), lenient)).toEqual({ [MEMBER]: saying(/cluster first uses .*k8s-a/) });
    expect(Object.keys(await problems(borrowing('b', 'a'), lenient))).toEqual([MEMBER, WORKER]);
    expect(await problems(borrowing('c', 'b'), lenient)).toEqual({});
  });

  test('one that goes after preflight fails by name, and one that is used is left as it was', async () => {
    const record = world.newRecord(borrowing('c', 'b'));
    record.resolved = { ...world.network, ...(await world.check(record, lenient)).machines };
    const profile = async () => (await world.aws.iam.getInstanceProfile({ InstanceProfileName: 'c' })).InstanceProfile;
    const before = await profile();
    await converge(resources, record, fast);
    expect(Object.keys(record.state).filter((key) => key.startsWith('role/'))).toEqual([]);
    record.spec.workers[0].instanceProfile = 'gone';
    await expect(converge(resources, record, fast)).rejects.toMatchObject({
      code: 'InstanceProfileMissing',
      message: saying(/gone/),
    });
    await tearDown(resources, record, fast);
    expect(await profile()).toEqual(before);
  });
});
