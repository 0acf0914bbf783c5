/** The name of the error that a call fails with. */
export function refusal(call) {
  return call.then(
    () => 'no refusal',
    (error) => error.name,
  );
}

export function tagged(ResourceType, Value) {
  return { TagSpecifications: [{ ResourceType, Tags: [{ Key: 'kubernetes.io/test', Value }] }] };
}

export function byTag(value) {
  return [{ Name: 'tag:kubernetes.io/test', Values: [value] }];
}

/** A VPC with one subnet, one security group and, unless told otherwise, an internet gateway. */
export async function network(ec2, { gateway = true, zone = 'us-east-1b' } = {}) {
  const { VpcId } = (await ec2.createVpc({ CidrBlock: '10.0.0.0/16' })).Vpc;
  const { SubnetId } = (await ec2.createSubnet({ VpcId, CidrBlock: '10.0.0.0/24', AvailabilityZone: zone })).Subnet;
  const { GroupId } = await ec2.createSecurityGroup({ VpcId, GroupName: 'nodes', Description: 'nodes' });
  const { InternetGatewayId } = (await ec2.createInternetGateway({})).InternetGateway;
  if (gateway) await ec2.attachInternetGateway({ VpcId, InternetGatewayId });
  return { VpcId, SubnetId, GroupId, InternetGatewayId };
}

export async function ubuntu(ssm, architecture = 'amd64') {
  const Name = `/aws/service/canonical/ubuntu/server/24.04/stable/current/${architecture}/hvm/ebs-gp3/ami-id`;
  return (await ssm.getParameter({ Name })).Parameter.Value;
}

/** Stops the model's time, so that a test sees a passing state however slow the machine is. */
export function manualClock(clock) {
  let now = 0;
  let timers = [];
  clock.now = () => now;
  clock.after = (seconds, action) => {
    const timer = { at: now + seconds, action };
    timers.push(timer);
    return () => {
      timers = timers.filter((other) => other !== timer);
    };
  };
  return async (seconds) => {
    now += seconds;
    const due = timers.filter(({ at }) => at <= now).sort((a, b) => a.at - b.at);
    timers = timers.filter(({ at }) => at > now);
    for (const { action } of due) await action();
  };
}
