// What a machine can reach: everything if its subnet's default route works, and otherwise at most the bucket.
import type { Route, RouteTable } from '@aws-sdk/client-ec2';
import type { RuleContext } from '../endpoint/rule';
import type { Instance } from './instances';

/** What the default route of a subnet gives: a way out, a way out for public addresses only, or nothing. */
type Way = 'open' | 'public-addresses' | 'closed';

type Place = Pick<Instance, 'vpcId' | 'subnetId'>;

export class Egress {
  /** One look serves all the machines of a subnet that ask meanwhile. */
  private readonly looks = new Map<string, Promise<Way>>();

  constructor(private readonly context: RuleContext) {}

  async works(instance: Instance): Promise<boolean> {
    let look = this.looks.get(instance.subnetId);
    if (!look) {
      look = this.wayOut(instance).finally(() => this.looks.delete(instance.subnetId));
      this.looks.set(instance.subnetId, look);
    }
    const way = await look;
    return way === 'open' || (way === 'public-addresses' && (await this.hasPublicAddress(instance)));
  }

  async hasS3Endpoint(instance: Instance): Promise<boolean> {
    const ids = (await this.tableOf(instance))?.Routes?.flatMap(
      ({ GatewayId = '' }) => GatewayId.match(/^vpce-.+/) ?? [],
    );
    if (!ids?.length) return false;
    const { VpcEndpoints = [] } = await this.context.aws.ec2.describeVpcEndpoints({ VpcEndpointIds: ids });
    return VpcEndpoints.some(({ ServiceName, State }) => ServiceName?.endsWith('.s3') && String(State) === 'available');
  }

  private async wayOut(instance: Instance): Promise<Way> {
    const route = await this.defaultRoute(instance);
    if (!route) return (await this.hasEndpoints(instance)) ? 'open' : 'closed';
    if (route.State === 'blackhole') return 'closed';
    if (route.GatewayId?.startsWith('igw-')) return 'public-addresses';
    if (!route.NatGatewayId) return 'open';
    const Filter = [{ Name: 'nat-gateway-id', Values: [route.NatGatewayId] }];
    const [gateway] = (await this.context.aws.ec2.describeNatGateways({ Filter })).NatGateways ?? [];
    if (gateway?.State !== 'available') return 'closed';
    const onward = await this.defaultRoute({ vpcId: instance.vpcId, subnetId: gateway.SubnetId ?? '' });
    return onward ? 'open' : 'closed';
  }

  private async tableOf({ vpcId, subnetId }: Place): Promise<RouteTable | undefined> {
    const Filters = [{ Name: 'vpc-id', Values: [vpcId] }];
    const { RouteTables = [] } = await this.context.moto.ec2.describeRouteTables({ Filters });
    return (
      RouteTables.find((one) => one.Associations?.some((link) => link.SubnetId === subnetId)) ??
      RouteTables.find((one) => one.Associations?.some((link) => link.Main))
    );
  }

  private async defaultRoute(place: Place): Promise<Route | undefined> {
    return (await this.tableOf(place))?.Routes?.find((route) => route.DestinationCidrBlock === '0.0.0.0/0');
  }

  /** A VPC without a default route is taken to reach AWS and its mirror if it has an endpoint for SSM. */
  private async hasEndpoints({ vpcId }: Instance): Promise<boolean> {
    const { VpcEndpoints = [] } = await this.context.moto.ec2.describeVpcEndpoints({});
    return VpcEndpoints.some((endpoint) => endpoint.VpcId === vpcId && endpoint.ServiceName?.endsWith('.ssm'));
  }

  private async hasPublicAddress({ id, fixedInterfaceId }: Instance): Promise<boolean> {
    const { ec2 } = this.context.moto;
    if (fixedInterfaceId) {
      const { Addresses = [] } = await ec2.describeAddresses({});
      return Addresses.some((address) => address.NetworkInterfaceId === fixedInterfaceId);
    }
    const { Reservations } = await ec2.describeInstances({ InstanceIds: [id] });
    return Boolean(Reservations?.[0]?.Instances?.[0]?.PublicIpAddress);
  }
}
