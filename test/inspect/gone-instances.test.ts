// When an instance counts as gone. An hour of the model passes in under two seconds here.
import { goneInstances } from '../../lib/inspect/machines/instances';
import { eventually } from '../local-cloud/machines/support';
import { startEndpoint, type TestEndpoint } from '../support/endpoint';

let endpoint: TestEndpoint;
let launched = 0;

beforeAll(async () => {
  endpoint = await startEndpoint({ timeScale: 2000 });
});
afterEach(() => endpoint.setFaults([]));
afterAll(() => endpoint.stop());

async function instanceOfGroup() {
  const { ec2, autoScaling } = endpoint.context.aws;
  const name = `group-${launched++}`;
  const [{ ImageId }] = (await ec2.describeImages({ ImageIds: ['ami-00000000000024040'] })).Images;
  const [{ SubnetId }] = (await ec2.describeSubnets({})).Subnets;
  await ec2.createLaunchTemplate({
    LaunchTemplateName: name,
    LaunchTemplateData: { ImageId, InstanceType: 't3.medium' },
  });
  await autoScaling.createAutoScalingGroup({
    AutoScalingGroupName: name,
    LaunchTemplate: { LaunchTemplateName: name, Version: '1' },
    VPCZoneIdentifier: SubnetId,
    MinSize: 0,
    MaxSize: 1,
    DesiredCapacity: 1,
  });
  return eventually(async () => {
    const [group] = (await autoScaling.describeAutoScalingGroups({ AutoScalingGroupNames: [name] })).AutoScalingGroups;
    expect(group.Instances).toMatchObject([{ LifecycleState: 'InService' }]);
    return group.Instances[0].InstanceId;
  });
}

test('one that ended so long ago that EC2 answers with nothing has gone', async () => {
  const InstanceId = await instanceOfGroup();
  const { autoScaling } = endpoint.context.aws;
  await autoScaling.terminateInstanceInAutoScalingGroup({ InstanceId, ShouldDecrementDesiredCapacity: true });
  await eventually(async () =>
    expect((await endpoint.clients.ec2.describeInstances({ InstanceIds: [InstanceId] })).Reservations).toEqual([]),
  );
  expect(await goneInstances([InstanceId])).toEqual([InstanceId]);
});

test.each([
  ['an empty answer', { when: 'empty' }],
  ['"not found"', { error: 'InvalidInstanceID.NotFound', containing: 'InstanceId.1' }],
])('one that its group still holds has not gone, though EC2 gives %s', async (_, fault) => {
  const id = await instanceOfGroup();
  const describe = { service: 'ec2', action: 'DescribeInstances' };
  endpoint.setFaults([
    { ...describe, ...fault },
    { ...describe, when: 'empty' },
  ]);
  expect(await goneInstances([id])).toEqual([]);
});
