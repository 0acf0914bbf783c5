import type { Filter, NetworkInterface, Subnet } from '@aws-sdk/client-ec2';
import { isError } from '../../../lib/aws/errors';
import { AwsError } from '../../endpoint/reply';
import type { RuleContext } from '../../endpoint/rule';

export function where(Name: string, value = ''): { Filters: Filter[] } {
  return { Filters: [{ Name, Values: [value] }] };
}

export async function interfacesWhere({ moto }: RuleContext, name: string, value = ''): Promise<NetworkInterface[]> {
  return (await moto.ec2.describeNetworkInterfaces(where(name, value))).NetworkInterfaces ?? [];
}

export async function subnetOf({ moto }: RuleContext, id = '', notFound = 'InvalidSubnetID.NotFound'): Promise<Subnet> {
  try {
    const [subnet] = (await moto.ec2.describeSubnets({ SubnetIds: [id] })).Subnets ?? [];
    if (subnet) return subnet;
  } catch (error) {
    if (!isError(error, 'InvalidSubnetID.NotFound')) throw error;
  }
  throw new AwsError(notFound, `The subnet ID '${id}' does not exist`);
}

export async function internetGatewayOf({ moto }: RuleContext, vpcId?: string): Promise<string | undefined> {
  const { InternetGateways } = await moto.ec2.describeInternetGateways(where('attachment.vpc-id', vpcId));
  return InternetGateways?.[0]?.InternetGatewayId;
}

/** moto makes up a security group that it does not know. */
export async function requireGroups(
  { moto }: RuleContext,
  ids: string[],
  notFound = 'InvalidGroup.NotFound',
): Promise<void> {
  if (ids.length === 0) return;
  const { SecurityGroups = [] } = await moto.ec2.describeSecurityGroups({
    Filters: [{ Name: 'group-id', Values: ids }],
  });
  const missing = ids.find((id) => !SecurityGroups.some(({ GroupId }) => GroupId === id));
  if (missing) throw new AwsError(notFound, `The security group '${missing}' does not exist`);
}
