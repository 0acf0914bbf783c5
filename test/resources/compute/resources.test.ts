import { dueMachines } from '../../../lib/inspect/machines/due';
import { backupsPrefix, keys, newBackupId } from '../../../lib/protocol/layout';
import { seedOf } from '../../../lib/protocol/user-data';
import { launchFailure, listGroups } from '../../../lib/resources/compute/instances';
import { launchCause } from '../../../lib/resources/compute/launch-causes';
import { sha256 } from '../../../lib/sha256';
import { type Account, beyond, listAccount } from '../../support/account';
import { contextOf, tearDown } from '../../support/resources';
import { sharedSetUp, step } from '../../support/story';
import { eventually, fast, plan, READ_ONLY, resources, stack, startWorld } from './support';

let world: Awaited<ReturnType<typeof startWorld>>;
beforeAll(async () => {
  world = await startWorld();
});
afterEach(() => world.endpoint.setFaults([]));
afterAll(() => world.stop());

const ONE_WORKER = { workers: [{ min: 1, max: 1 }] };
const purge = (record) => tearDown(resources, record, { ...fast, purge: true });
const groupOf = async (record, name) => (await listGroups([record.id])).find((group) => group.name === name);
const due = async (record) => dueMachines(contextOf(record, stack), await listGroups([record.id]));
const configOf = (record, group) => world.bucket.readJson(record.state[`machine-config/${group}`].id);
const versions = ({ state }) =>
  Object.fromEntries(
    Object.keys(state).flatMap((key) =>
      key.startsWith('launch-template/') ? [[key.split('/')[1], state[key].version]] : [],
    ),
  );

async function templateOf(record, group) {
  const { id, version } = record.state[`launch-template/${group}`];
  const reply = await world.aws.ec2.describeLaunchTemplateVersions({ LaunchTemplateId: id, Versions: [version] });
  return reply.LaunchTemplateVersions[0].LaunchTemplateData;
}

async function addBackup(record) {
  const id = newBackupId(record.id, new Date());
  await world.bucket.writeJson(keys.backup(id, 'pki.json'), await world.bucket.readJson(keys.pki(record.id)));
  await world.bucket.writeJson(keys.backup(id, 'manifest.json'), { id });
  return id;
}

describe('one cluster through its life', () => {
  const binary = Buffer.from([0xff, 0xfe, 0, 1]);
  const batch = {
    name: 'batch',
    instanceTypes: ['m6g.large', 'c6g.large'],
    spot: true,
    min: 0,
    max: 5,
    zones: ['us-east-1b'],
    labels: { team: 'data' },
    taints: ['batch=yes:NoSchedule'],
    policyArns: [READ_ONLY],
    volumes: [{ size: 5, mountPath: '/data' }],
    files: [{ path: '/etc/blob', source: `upload://${sha256(binary)}` }],
    userData: 'x'.repeat(20_000),
  };
  const firstSpec = {
    tags: { team: 'a' },
    workers: [{ min: 1, max: 3 }, batch],
    iam: { serviceAccounts: [{ namespace: 'web', name: 'app', policyArns: [READ_ONLY] }] },
  };
  let record: ReturnType<typeof world.newRecord>;
  let before: Account;
  let spec: typeof firstSpec;

  const setUp = sharedSetUp(
    async () => {
      before = await listAccount();
      spec = { ...firstSpec };
      world.deployAgent('first');
      record = world.newRecord(spec);
      await world.bucket.write(keys.upload(record.name, sha256(binary)), binary);
      await world.apply(record);
    },
    () => purge(record),
  );

  test('after an apply the plan is empty, and another apply changes nothing in EC2, IAM or Auto Scaling', async () => {
    expect(await plan(record)).toEqual({});
    const count = world.endpoint.calls().length;
    await world.apply(record);
    const calls = world.endpoint.calls().slice(count);
    expect(calls.filter(({ service, action }) => service !== 's3' && !/^(Describe|Get|List)/.test(action))).toEqual([]);
  });

  test('a member launches with its own interface, IMDSv2 and encrypted volumes', async () => {
    const data = await templateOf(record, 'control-plane-1');
    const { id, address } = record.state['network-interface/control-plane-1'];
    expect(data.NetworkInterfaces).toMatchObject([{ NetworkInterfaceId: id }]);
    expect(data.MetadataOptions).toMatchObject({
      HttpTokens: 'required',
      HttpPutResponseHopLimit: 1,
      InstanceMetadataTags: 'disabled',
    });
    expect(data.BlockDeviceMappings).toMatchObject([{ Ebs: { Encrypted: true, VolumeSize: 40 } }]);
    const member = { address, etcdVolumeId: record.state['etcd-volume/control-plane-1'].id };
    expect(await configOf(record, 'control-plane-1')).toMatchObject({
      controlPlane: { member },
    });
    await eventually(async () =>
      expect((await groupOf(record, 'control-plane-1')).instances).toMatchObject([{ template: { version: '1' } }]),
    );
  });

  test('20 KB of scripts and an uploaded file travel in the configuration, and user data stays small', async () => {
    const userData = Buffer.from((await templateOf(record, 'batch')).UserData, 'base64');
    expect(userData.length).toBeLessThan(8_192);
    const { configKey, configSha256 } = seedOf(userData.toString());
    const { body } = await world.bucket.read(configKey);
    expect(sha256(body)).toBe(configSha256);
    expect(JSON.parse(body.toString())).toMatchObject({
      userData: [batch.userData],
      files: [{ content: binary.toString('base64'), encoding: 'base64' }],
    });
  });

  test('a Spot group of size zero tells the autoscaler what its nodes would be', async () => {
    const { raw } = await groupOf(record, 'batch');
    expect(raw).toMatchObject({
      DesiredCapacity: 0,
      AvailabilityZones: ['us-east-1b'],
      SuspendedProcesses: [{ ProcessName: 'AZRebalance' }],
    });
    expect(raw.MixedInstancesPolicy.InstancesDistribution.OnDemandPercentageAboveBaseCapacity).toBe(0);
    expect(Object.fromEntries(raw.Tags.map(({ Key, Value }) => [Key, Value]))).toMatchObject({
      [`k8s.io/cluster-autoscaler/${record.id}`]: 'owned',
      'k8s.io/cluster-autoscaler/node-template/label/team': 'data',
      'k8s.io/cluster-autoscaler/node-template/taint/batch': 'yes:NoSchedule',
    });
    expect(record.resolved.images.batch.architecture).toBe('arm64');
  });

  test('only the group that asked for a policy gets it, and every role has the boundary', async () => {
    const attached = {};
    for (const key of ['role/control-plane', 'role/worker', 'role/worker-batch', 'service-account-role/web/app']) {
      const RoleName = record.state[key].id;
      const { Role } = await world.aws.iam.getRole({ RoleName });
      expect([Role.Arn, Role.PermissionsBoundary.PermissionsBoundaryArn]).toEqual([
        record.state[key].arn,
        stack.boundaryArn,
      ]);
      attached[key] = (await world.aws.iam.listAttachedRolePolicies({ RoleName })).AttachedPolicies.length;
    }
    expect(Object.values(attached)).toEqual([0, 0, 1, 1]);
  });

  test(
    'it grows, changes, drifts, is mended, shrinks, and is deleted and purged',
    async () => {
      setUp.useUp();
      await step(
        'sizes, more members, backups and a redeploy replace no machine, and a desired size stays',
        async () => {
          await world.aws.autoScaling.setDesiredCapacity({
            AutoScalingGroupName: record.state['instance-group/default'].id,
            DesiredCapacity: 2,
          });
          world.deployAgent('second');
          Object.assign(spec, {
            controlPlane: { count: 3 },
            backup: { every: '1h' },
            workers: [{ min: 1, max: 4 }, batch],
          });
          await world.apply(record, spec);
          expect(new Set(Object.values(versions(record)))).toEqual(new Set(['1']));
          expect(await groupOf(record, 'default')).toMatchObject({ desired: 2, max: 4 });
          const settings = await world.bucket.readJson(keys.settings(record.id));
          expect(settings.members.map(({ zone }) => zone)).toEqual(world.network.zones);
          expect(settings.backup.everySeconds).toBe(3600);
        },
      );

      await step(
        "a group's change replaces its machines only, and undoing it goes back to the old version",
        async () => {
          await world.apply(record, { ...spec, workers: [spec.workers[0], { ...batch, labels: { owner: 'me' } }] });
          expect(versions(record)).toMatchObject({ batch: '2', default: '1', 'control-plane-1': '1' });
          const group = await groupOf(record, 'batch');
          expect(group.templateVersion).toBe('2');
          expect(group.raw.Tags.filter(({ Key }) => Key.includes('/label/'))).toMatchObject([{ Value: 'me' }]);
          await world.apply(record, spec);
          expect(versions(record).batch).toBe('1');
        },
      );

      await step(
        'a new generation replaces only members of an older agent, and an image update brings the deployed one',
        async () => {
          const raise = async () => {
            record.generation++;
            await world.apply(record);
            return versions(record);
          };
          expect(await raise()).toMatchObject({ default: '1', 'control-plane-1': '1', 'control-plane-3': '1' });
          record.resolved.agentFeatures = record.resolved.agentFeatures.filter((each) => each !== 'stand-down');
          expect(await raise()).toMatchObject({ default: '1', 'control-plane-1': '2', 'control-plane-3': '2' });
          expect(await raise()).toMatchObject({ default: '1', 'control-plane-1': '3', 'control-plane-3': '3' });
          await world.apply(record, spec, { updateImage: true });
          expect(versions(record).default).toBe('2');
          expect((await world.bucket.read(keys.agent(record.id, record.resolved.agentSha256))).body.toString()).toBe(
            'second',
          );
        },
      );

      await step('drift is reported and repaired, and lost keys come back from a backup', async () => {
        const { autoScaling, iam, ec2 } = world.aws;
        const { state } = record;
        const pki = await world.bucket.readJson(keys.pki(record.id));
        await addBackup(record);
        await world.bucket.remove([keys.pki(record.id), keys.jwks(record.id)]);
        await autoScaling.updateAutoScalingGroup({
          AutoScalingGroupName: state['instance-group/batch'].id,
          MaxSize: 9,
        });
        await autoScaling.deleteAutoScalingGroup({
          AutoScalingGroupName: state['instance-group/default'].id,
          ForceDelete: true,
        });
        await iam.deleteRolePolicy({ RoleName: state['role/worker'].id, PolicyName: 'slipway' });
        const NetworkInterfaceId = state['network-interface/control-plane-2'].id;
        await ec2.modifyNetworkInterfaceAttribute({ NetworkInterfaceId, Groups: [state['security-group/worker'].id] });

        const drifted = [
          'instance-group/batch',
          'instance-group/default',
          'issuer',
          'network-interface/control-plane-2',
          'pki',
          'role/worker',
        ];
        await eventually(async () => expect(Object.keys(await plan(record)).sort()).toEqual(drifted));
        await world.apply(record);
        await eventually(async () => expect(await plan(record)).toEqual({}));
        expect(await world.bucket.readJson(keys.pki(record.id))).toEqual(pki);
      });

      await step('a machine in a zone that its group has left is out of date', async () => {
        const running = async () => (await groupOf(record, 'default')).instances;
        const dueWorkers = async () => (await due(record)).filter(({ group }) => group === 'default');
        await eventually(async () =>
          expect(await running()).toMatchObject([{ template: { version: versions(record).default } }]),
        );
        expect(await dueWorkers()).toEqual([]);
        const [{ id, zone }] = await running();
        const zones = world.network.zones.filter((each) => each !== zone);
        await world.apply(record, { ...spec, workers: [{ ...spec.workers[0], zones }, batch] });
        expect(await dueWorkers()).toMatchObject([{ id, action: 'replace', cause: 'zone' }]);
      });

      await step('what leaves the spec is removed, once no machine is out of date', async () => {
        const smaller = { ...spec, workers: [spec.workers[0]], iam: {} };
        await world.apply(record, smaller);
        expect(await groupOf(record, 'batch')).toBeDefined();

        // Nothing rolls here, and the members are from before the new generation.
        for (const { id: InstanceId } of await due(record)) {
          await world.aws.autoScaling.terminateInstanceInAutoScalingGroup({
            InstanceId,
            ShouldDecrementDesiredCapacity: false,
          });
        }
        await eventually(async () => expect(await due(record)).toEqual([]));
        await world.apply(record, smaller);
        expect(JSON.stringify({ ...beyond(await listAccount(), before), objects: [] })).not.toMatch(
          /batch|web-app|oidc/,
        );
      });

      await step('a delete keeps the backups and says so, and a purge then leaves nothing', async () => {
        const { notes } = await tearDown(resources, record, fast);
        expect(notes).toEqual([expect.stringMatching(/^Kept 1 backup in s3:.* until /)]);
        const { keepUntil } = await world.bucket.readJson(keys.backupStore(record.id));
        expect((Date.parse(keepUntil) - Date.now()) / 86_400_000).toBeCloseTo(7, 1);
        expect((await world.bucket.list('')).filter(({ key }) => !key.startsWith(backupsPrefix(record.id)))).toEqual(
          [],
        );
        await purge(record);
        expect(beyond(await listAccount(), before)).toEqual({});
      });
    },
    7 * 120_000,
  );
});

test('with a slow profile and the reply to each first write lost, one of each is made', async () => {
  const before = await listAccount();
  const record = world.newRecord({
    ...ONE_WORKER,
    network: { egress: 'public' },
    iam: { serviceAccounts: [{ namespace: 'a', name: 'b' }] },
  });
  const lost = (service, names) => names.split(' ').map((action) => ({ service, action, when: 'after', times: 1 }));
  const message = 'Value (x) for parameter iamInstanceProfile.name is invalid. Invalid IAM Instance Profile name';
  world.endpoint.setFaults([
    { service: 'autoscaling', action: 'CreateAutoScalingGroup', error: 'ValidationError', message, times: 3 },
    ...lost('autoscaling', 'CreateAutoScalingGroup SuspendProcesses DeleteAutoScalingGroup'),
    ...lost('ec2', 'CreateNetworkInterface CreateVolume CreateLaunchTemplate AllocateAddress AssociateAddress'),
    ...lost('ec2', 'DeleteNetworkInterface DeleteVolume DeleteLaunchTemplate ReleaseAddress TerminateInstances'),
    ...lost(
      'iam',
      'CreateRole PutRolePolicy CreateInstanceProfile AddRoleToInstanceProfile CreateOpenIDConnectProvider',
    ),
    ...lost('iam', 'DeleteRole DeleteInstanceProfile DeleteOpenIDConnectProvider'),
    { service: 's3', action: 'PutObject', when: 'after', every: 2 },
  ]);
  await world.apply(record);
  await eventually(async () => expect(await plan(record)).toEqual({}));
  await eventually(async () =>
    expect((await listGroups([record.id])).map((group) => group.instances.length)).toEqual([1, 1]),
  );
  const pki = await world.bucket.readJson(keys.pki(record.id));
  expect(pki.userCaCertificate).toBe((await world.bucket.readJson(keys.userCa(record.id))).certificate);
  await purge(record);
  expect(beyond(await listAccount(), before)).toEqual({});
});

test('a group that leaves the spec can return to it, time after time', async () => {
  const record = world.newRecord({ workers: [{ min: 0, max: 1 }] });
  const { workers } = record.spec;
  const templates = new Set();
  for (const wanted of [workers, [], workers, [], workers]) {
    record.spec.workers = wanted;
    await world.apply(record);
    if (wanted.length > 0) templates.add(record.state['launch-template/default'].id);
  }
  expect(templates.size).toBe(3);
  await purge(record);
});

test('a cluster from a backup has its keys and a new user CA, and neither delete touches the other', async () => {
  const [first, second] = [world.newRecord({ workers: [] }), world.newRecord({ workers: [] })];
  await world.apply(first);
  second.restoreFrom = { backupId: await addBackup(first) };
  await world.apply(second);
  const [old, restored] = await Promise.all([first, second].map(({ id }) => world.bucket.readJson(keys.pki(id))));
  expect(restored).toEqual({ ...old, userCaCertificate: expect.not.stringContaining(old.userCaCertificate) });

  // Everything is found by tag and path, with no stored id and nothing resolved.
  await purge({ ...first, state: {}, resolved: undefined });
  await world.apply(second);
  expect(await plan(second)).toEqual({});

  await world.bucket.remove([keys.pki(second.id)]);
  await expect(world.apply(second)).rejects.toMatchObject({ code: 'PkiLost' });
  await purge(second);
});

test('a launch that keeps failing is named with its cause', async () => {
  const record = world.newRecord({ workers: [] });
  const message = 'We currently do not have sufficient t3.medium capacity in the Availability Zone you requested.';
  world.endpoint.setFaults([
    { service: 'ec2', action: 'RunInstances', error: 'InsufficientInstanceCapacity', message },
  ]);
  await world.apply(record);
  const { id } = record.state['instance-group/control-plane-1'];
  await eventually(async () =>
    expect(await launchFailure(id, record.createdAt)).toMatchObject({ code: 'InsufficientCapacity' }),
  );
  world.endpoint.setFaults([]);
  await eventually(async () => expect(await launchFailure(id, record.createdAt)).toBeUndefined());
  await purge(record);
});

test.each([
  ['Value (a) for parameter iamInstanceProfile.name is invalid. Invalid IAM Instance Profile name.', undefined],
  ['Interface: [eni-1] in use. Launching EC2 instance failed.', undefined],
  ['Access denied when attempting to assume role arn:aws:iam::1:role/AWSServiceRoleForAutoScaling.', undefined],
  ['You have requested more vCPU capacity than your current vCPU limit of 5 allows.', 'QuotaExceeded'],
  ['Client.InternalError: Client error on launch', 'VolumeKeyNotUsable'],
  ['Your request for accessing resources in this region is being validated.', undefined],
  ['The specified instance type is not eligible for Free Tier.', 'FreePlan'],
  ['Something new.', 'LaunchFailed'],
])('the failed activity "%s" gives %s', (message, code) => {
  expect(launchCause('group', message)?.code).toBe(code);
});
