import { setMachineFaults } from '../../../local-cloud/machines/faults';
import { startEndpoint } from '../../support/endpoint';
import { eventually } from './support';

const events = [];
let endpoint;
let autoScaling;
let ec2;
let ImageId;
let GroupId;
let subnets;
let serial = 0;

beforeAll(async () => {
  endpoint = await startEndpoint({ timeScale: 20, onEvent: (event) => events.push(event) });
  ({ autoScaling, ec2 } = endpoint.context.aws);
  const { ssm } = endpoint.context.aws;
  const Name = '/aws/service/ami-amazon-linux-latest/al2023-ami-kernel-default-x86_64';
  ImageId = (await ssm.getParameter({ Name })).Parameter.Value;
  await endpoint.context.moto.iam.createInstanceProfile({ InstanceProfileName: 'node' });
  const { VpcId } = (await ec2.createVpc({ CidrBlock: '10.0.0.0/16' })).Vpc;
  ({ GroupId } = await ec2.createSecurityGroup({ VpcId, GroupName: 'node', Description: 'node' }));
  subnets = [];
  for (const [index, zone] of ['us-east-1a', 'us-east-1b'].entries()) {
    subnets.push(
      (await ec2.createSubnet({ VpcId, CidrBlock: `10.0.${index}.0/24`, AvailabilityZone: zone })).Subnet.SubnetId,
    );
  }
});
afterAll(() => endpoint.stop());

async function create(settings = {}, data = {}) {
  const name = `group-${++serial}`;
  const LaunchTemplateData = { ImageId, InstanceType: 't3.medium', SecurityGroupIds: [GroupId], ...data };
  await ec2.createLaunchTemplate({ LaunchTemplateName: name, LaunchTemplateData });
  const template = { LaunchTemplateName: name, Version: '$Latest' };
  await autoScaling.createAutoScalingGroup({
    AutoScalingGroupName: name,
    MinSize: 1,
    MaxSize: 4,
    VPCZoneIdentifier: subnets.join(),
    LaunchTemplate: template,
    ...(typeof settings === 'function' ? settings(template) : settings),
  });
  return name;
}

const groupOf = async (name) =>
  (await autoScaling.describeAutoScalingGroups({ AutoScalingGroupNames: [name] })).AutoScalingGroups[0];
const activitiesOf = async (name) =>
  (await autoScaling.describeScalingActivities({ AutoScalingGroupName: name })).Activities;
const instanceOf = async (id) => (await ec2.describeInstances({ InstanceIds: [id] })).Reservations[0].Instances[0];
const retire = (InstanceId, ShouldDecrementDesiredCapacity = false) =>
  autoScaling.terminateInstanceInAutoScalingGroup({ InstanceId, ShouldDecrementDesiredCapacity });

/** Waits until the group's instances, oldest first, are in these states, and gives their ids. */
const reaches = (name, ...states) =>
  eventually(async () => {
    const { Instances } = await groupOf(name);
    expect(Instances.map(({ LifecycleState }) => LifecycleState)).toEqual(states);
    return Instances.map(({ InstanceId }) => InstanceId);
  });

const failureOf = (name) =>
  eventually(async () => (await activitiesOf(name)).find(({ StatusCode }) => StatusCode === 'Failed').StatusMessage);

const drainHook = (HeartbeatTimeout) => ({
  LifecycleHookSpecificationList: [
    { LifecycleHookName: 'drain', LifecycleTransition: 'autoscaling:EC2_INSTANCE_TERMINATING', HeartbeatTimeout },
  ],
});

test('instances are spread over the subnets, each with all that the template and the group give', async () => {
  const Tags = [
    { Key: 'team', Value: 'a & <b>', PropagateAtLaunch: true },
    { Key: 'private', Value: 'yes', PropagateAtLaunch: false },
  ];
  const data = { IamInstanceProfile: { Name: 'node' }, MetadataOptions: { HttpTokens: 'required' } };
  const name = await create({ MinSize: 4, Tags }, data);
  const instances = await Promise.all((await reaches(name, ...Array(4).fill('InService'))).map(instanceOf));
  expect(instances.map(({ SubnetId }) => SubnetId).sort()).toEqual([...subnets, ...subnets].sort());
  expect(new Set(instances.map(({ PrivateIpAddress }) => PrivateIpAddress)).size).toBe(4);
  for (const instance of instances) {
    expect(instance).toMatchObject({
      State: { Name: 'running' },
      SecurityGroups: [{ GroupId }],
      IamInstanceProfile: { Arn: expect.stringMatching(/\/node$/) },
      MetadataOptions: { HttpTokens: 'required' },
    });
    const tags = Object.fromEntries(instance.Tags.map(({ Key, Value }) => [Key, Value]));
    expect(tags).toMatchObject({ team: 'a & <b>', 'aws:autoscaling:groupName': name });
    expect(tags.private).toBeUndefined();
  }
});

test('a new template version changes no running instance, and a terminated one is replaced from it', async () => {
  const name = await create();
  const [first] = await reaches(name, 'InService');
  const LaunchTemplateData = { InstanceType: 't3.large' };
  await ec2.createLaunchTemplateVersion({ LaunchTemplateName: name, SourceVersion: '1', LaunchTemplateData });
  expect((await groupOf(name)).Instances).toMatchObject([{ LaunchTemplate: { Version: '1' } }]);
  await ec2.terminateInstances({ InstanceIds: [first] });
  await reaches(name, 'InService');
  expect((await groupOf(name)).Instances).toMatchObject([
    { InstanceType: 't3.large', LaunchTemplate: { Version: '2' } },
  ]);
  const states = events.filter(({ detail }) => detail['instance-id'] === first).map(({ detail }) => detail.state);
  expect(states).toEqual(['pending', 'running', 'shutting-down', 'terminated']);
});

test('a hook holds an instance, and with it a fixed interface, until its action is completed', async () => {
  const { NetworkInterface } = await ec2.createNetworkInterface({ SubnetId: subnets[0], Groups: [GroupId] });
  const { NetworkInterfaceId, PrivateIpAddress } = NetworkInterface;
  const data = { SecurityGroupIds: undefined, NetworkInterfaces: [{ DeviceIndex: 0, NetworkInterfaceId }] };
  await expect(create({}, data)).rejects.toThrow(/both a network interface ID and a subnet/);
  const name = await create(
    { VPCZoneIdentifier: undefined, AvailabilityZones: ['us-east-1a'], ...drainHook(7200) },
    data,
  );
  const [first] = await reaches(name, 'InService');

  await retire(first);
  expect(await failureOf(name)).toContain(`Interface: [${NetworkInterfaceId}] in use`);
  await reaches(name, 'Terminating:Wait');
  const event = events.find(({ detail }) => detail.EC2InstanceId === first && detail.LifecycleActionToken);
  expect(event).toMatchObject({ source: 'aws.autoscaling', 'detail-type': 'EC2 Instance-terminate Lifecycle Action' });
  const action = { AutoScalingGroupName: name, LifecycleHookName: 'drain', InstanceId: first };
  await autoScaling.recordLifecycleActionHeartbeat(action);
  const complete = () => autoScaling.completeLifecycleAction({ ...action, LifecycleActionResult: 'CONTINUE' });
  await complete();
  await expect(complete()).rejects.toThrow(/No active Lifecycle Action/);

  const [second] = await reaches(name, 'InService');
  expect(second).not.toBe(first);
  expect(await instanceOf(second)).toMatchObject({ PrivateIpAddress, SubnetId: subnets[0] });
});

test('a hook that nobody completes times out', async () => {
  const name = await create({ MinSize: 0, DesiredCapacity: 1, ...drainHook(30) });
  const [id] = await reaches(name, 'InService');
  const start = endpoint.context.clock.now();
  await retire(id, true);
  await reaches(name);
  expect(endpoint.context.clock.now() - start).toBeGreaterThanOrEqual(29);
});

test('an instance on standby is replaced at once, and not again when it is terminated', async () => {
  const name = await create();
  const [first] = await reaches(name, 'InService');
  await expect(retire(first, true)).rejects.toThrow(/min size/);
  await autoScaling.enterStandby({
    AutoScalingGroupName: name,
    InstanceIds: [first],
    ShouldDecrementDesiredCapacity: false,
  });
  const [, second] = await reaches(name, 'Standby', 'InService');
  await retire(first);
  expect(await reaches(name, 'InService')).toEqual([second]);
});

test("a launch that EC2 refuses is a failed activity in AWS's words, and is tried again", async () => {
  endpoint.setFaults([
    { service: 'ec2', action: 'RunInstances', error: 'InsufficientInstanceCapacity', status: 500, times: 1 },
  ]);
  const name = await create((LaunchTemplateSpecification) => ({
    LaunchTemplate: undefined,
    MixedInstancesPolicy: {
      LaunchTemplate: {
        LaunchTemplateSpecification,
        Overrides: [{ InstanceType: 'm5.large' }, { InstanceType: 'c5.large' }],
      },
      InstancesDistribution: { OnDemandPercentageAboveBaseCapacity: 0 },
    },
  }));
  expect(await failureOf(name)).toMatch(/do not have sufficient m5.large capacity.*Launching EC2 instance failed\.$/);
  const [id] = await reaches(name, 'InService');
  expect(await instanceOf(id)).toMatchObject({ InstanceType: 'c5.large', InstanceLifecycle: 'spot' });
  expect((await groupOf(name)).MixedInstancesPolicy.LaunchTemplate.Overrides).toHaveLength(2);
});

test('a zone that is out gets no instance', async () => {
  await setMachineFaults(endpoint.clients.ssm, [{ kind: 'zone-out', zone: 'us-east-1a' }]);
  const name = await create({ MinSize: 2 });
  await reaches(name, 'InService', 'InService');
  expect((await groupOf(name)).Instances.map((one) => one.AvailabilityZone)).toEqual(['us-east-1b', 'us-east-1b']);
  await setMachineFaults(endpoint.clients.ssm, []);
  await expect(setMachineFaults(endpoint.clients.ssm, [{ kind: 'flood' }])).rejects.toThrow(/not machine faults/);
});

test('a duplicate and the deletion of a group in use are refused; a forced one drops hooks', async () => {
  const name = await create(drainHook(7200));
  const [id] = await reaches(name, 'InService');
  await expect(create({ AutoScalingGroupName: name })).rejects.toMatchObject({ name: 'AlreadyExistsFault' });
  const remove = (ForceDelete) => autoScaling.deleteAutoScalingGroup({ AutoScalingGroupName: name, ForceDelete });
  await expect(remove(false)).rejects.toMatchObject({ name: 'ResourceInUseFault' });
  await retire(id);
  await remove(true);
  await eventually(async () => expect(await groupOf(name)).toBeUndefined());
  expect((await instanceOf(id)).State.Name).toBe('terminated');
  await expect(remove(true)).rejects.toThrow(/not found/);
});

test('an update that is refused changes nothing, and new bounds move the capacity', async () => {
  const name = await create({ MinSize: 2 });
  const update = (change) => autoScaling.updateAutoScalingGroup({ AutoScalingGroupName: name, ...change });
  await reaches(name, 'InService', 'InService');
  await expect(update({ MinSize: 1, DesiredCapacity: 9 })).rejects.toThrow(/must be between/);
  expect(await groupOf(name)).toMatchObject({ MinSize: 2, DesiredCapacity: 2 });
  await update({ MinSize: 0, MaxSize: 1 });
  await reaches(name, 'InService');
});

test('groups are filtered by tag, in pages', async () => {
  const tagged = (Value) => create({ MinSize: 0, Tags: [{ Key: 'owner', Value }] });
  const names = [await tagged('us'), await tagged('them'), await tagged('us'), await tagged('us')];
  const request = { Filters: [{ Name: 'tag:owner', Values: ['us'] }], MaxRecords: 2 };
  const first = await autoScaling.describeAutoScalingGroups(request);
  const second = await autoScaling.describeAutoScalingGroups({ ...request, NextToken: first.NextToken });
  const namesIn = (page) => page.AutoScalingGroups.map((group) => group.AutoScalingGroupName);
  expect([namesIn(first), namesIn(second), second.NextToken]).toEqual([[names[0], names[2]], [names[3]], undefined]);
});
