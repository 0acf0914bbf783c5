// Sources: SDK CreateLoadBalancer, SetSecurityGroups, LoadBalancerState; EC2 guide, requester-managed-eni.
import { type Call, list, requestedTags, structures } from '../../endpoint/call';
import { AwsError, editXml, type Reply, succeeded, xmlResult } from '../../endpoint/reply';
import type { Next, Rule, RuleContext } from '../../endpoint/rule';
import { stableName } from '../../endpoint/stable-name';
import { elements, text } from '../../endpoint/xml';
import { internetGatewayOf, requireGroups, subnetOf } from '../ec2/lookups';
import type { Holder, ManagedInterfaces } from '../ec2/managed-interfaces';
import { ELB, isClassic } from './service';

interface Balancer {
  stableName: string;
  activeAt: number;
  groups: string[];
  holder: Holder;
  /** By subnet. */
  interfaces: Map<string, string>;
}

function subnetsOf({ params }: Call): string[] {
  const mapped = structures(params, 'SubnetMappings.member').map(({ SubnetId = '' }) => SubnetId);
  return [...list(params, 'Subnets.member'), ...mapped];
}

/** A balancer takes time to become active. Once deleted it is no longer listed, but its interfaces linger. */
export function loadBalancers(context: RuleContext, managed: ManagedInterfaces): Rule[] {
  const { clock, duration, moto } = context;
  /** By ARN, or by name for a classic one. */
  const balancers = new Map<string, Balancer>();
  const keyOf = ({ params }: Call): string => params.LoadBalancerArn ?? params.LoadBalancerName ?? '';

  async function checkSubnets(ids: string[], isPublic: boolean): Promise<void> {
    const subnets = await Promise.all(ids.map((id) => subnetOf(context, id, 'SubnetNotFound')));
    if (new Set(subnets.map((subnet) => subnet.AvailabilityZone)).size < subnets.length) {
      const message = 'A load balancer cannot be attached to multiple subnets in the same Availability Zone';
      throw new AwsError('InvalidConfigurationRequest', message);
    }
    const vpcId = subnets[0]?.VpcId;
    if (isPublic && vpcId && !(await internetGatewayOf(context, vpcId))) {
      throw new AwsError('InvalidSubnet', `VPC ${vpcId} has no internet gateway`);
    }
  }

  /** Gives the balancer one interface in each of these subnets, and none elsewhere. */
  async function place({ interfaces, groups, holder }: Balancer, subnets: string[]): Promise<void> {
    for (const [subnet, id] of interfaces) {
      if (subnets.includes(subnet)) continue;
      interfaces.delete(subnet);
      await managed.release(id);
    }
    for (const SubnetId of subnets.filter((subnet) => !interfaces.has(subnet))) {
      const created = await moto.ec2.createNetworkInterface({ SubnetId, Groups: groups });
      const id = created.NetworkInterface?.NetworkInterfaceId ?? '';
      managed.hold(id, holder);
      interfaces.set(SubnetId, id);
    }
  }

  function withStates(reply: Reply): Reply {
    return editXml(reply, (result) => {
      for (const listed of elements(result, 'LoadBalancers.member')) {
        const activeAt = balancers.get(text(listed, 'LoadBalancerArn'))?.activeAt ?? 0;
        listed.State = { Code: clock.now() < activeAt ? 'provisioning' : 'active' };
      }
    });
  }

  async function create(call: Call, next: Next): Promise<Reply> {
    const { params } = call;
    const subnets = subnetsOf(call);
    const Groups = list(params, 'SecurityGroups.member');
    const isPublic = params.Scheme !== 'internal';
    await checkSubnets(subnets, isPublic);
    await requireGroups(context, Groups, 'InvalidSecurityGroup');
    const reply = await next(call);
    if (!succeeded(reply)) return reply;

    const key = isClassic(call) ? keyOf(call) : text(xmlResult(reply), 'LoadBalancers.member.LoadBalancerArn');
    const name = stableName(requestedTags(params), params.Scheme);
    const isNetwork = params.Type === 'network';
    const type = isNetwork ? 'network_load_balancer' : 'interface';
    const balancer: Balancer = {
      stableName: name,
      activeAt: clock.now() + duration('loadBalancerCreate', name),
      groups: Groups,
      holder: { type, description: `ELB ${key.split(':loadbalancer/').at(-1)}`, isPublic },
      interfaces: new Map(),
    };
    balancers.set(key, balancer);
    await place(balancer, subnets);
    return withStates(reply);
  }

  async function remove(call: Call, next: Next): Promise<Reply> {
    const reply = await next(call);
    const balancer = balancers.get(keyOf(call));
    if (balancer && succeeded(reply)) {
      balancers.delete(keyOf(call));
      clock.after(duration('loadBalancerDelete', balancer.stableName), () => place(balancer, []));
    }
    return reply;
  }

  async function setGroups(call: Call, next: Next): Promise<Reply> {
    const balancer = balancers.get(keyOf(call));
    if (balancer?.holder.type === 'network_load_balancer' && balancer.groups.length === 0) {
      const message = 'A Network Load Balancer that was created without security groups cannot be given any.';
      throw new AwsError('InvalidConfigurationRequest', message);
    }
    const reply = await next(call);
    if (!balancer || !succeeded(reply)) return reply;
    balancer.groups = list(call.params, 'SecurityGroups.member');
    for (const NetworkInterfaceId of balancer.interfaces.values()) {
      await moto.ec2.modifyNetworkInterfaceAttribute({ NetworkInterfaceId, Groups: balancer.groups });
    }
    return reply;
  }

  async function setSubnets(call: Call, next: Next): Promise<Reply> {
    const balancer = balancers.get(keyOf(call));
    await checkSubnets(subnetsOf(call), false);
    const reply = await next(call);
    if (balancer && succeeded(reply)) await place(balancer, subnetsOf(call));
    return reply;
  }

  return [
    { service: ELB, actions: ['CreateLoadBalancer'], handle: create },
    { service: ELB, actions: ['DeleteLoadBalancer'], handle: remove },
    { service: ELB, actions: ['SetSubnets'], handle: setSubnets },
    { service: ELB, actions: ['SetSecurityGroups', 'ApplySecurityGroupsToLoadBalancer'], handle: setGroups },
    {
      service: ELB,
      actions: ['DescribeLoadBalancers'],
      handle: async (call, next) => (isClassic(call) ? next(call) : withStates(await next(call))),
    },
  ];
}
