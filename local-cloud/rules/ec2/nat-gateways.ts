// Sources: SDK NatGateway (states and failure codes), DeleteNatGateway (routes stay, as black holes).
import { type Call, list, withParams } from '../../endpoint/call';
import { AwsError, editXml, type Reply, succeeded, xmlReply, xmlResult } from '../../endpoint/reply';
import { guard, type Next, type Rule, type RuleContext } from '../../endpoint/rule';
import { elements, text, texts, type Xml } from '../../endpoint/xml';
import { tagsIn } from './listings';
import { internetGatewayOf, subnetOf, where } from './lookups';
import type { ManagedInterfaces } from './managed-interfaces';
import { overlayRule } from './overlay';

interface Gateway {
  zone: string;
  interfaceId: string;
  cancel(): void;
}

function filter(name: string): ((item: Xml) => string[]) | undefined {
  if (name === 'state') return (item) => texts(item, 'state');
  if (name === 'tag-key') return (item) => Object.keys(tagsIn(item));
  if (!name.startsWith('tag:')) return undefined;
  return (item) => Object.entries(tagsIn(item)).flatMap(([key, value]) => (name === `tag:${key}` ? [value] : []));
}

/** moto leaves these out. Terraform's provider reads a gateway's subnet and address only if it is zonal. */
function showAsZonal(result: Xml): void {
  for (const gateway of elements(result, 'natGatewaySet.item')) {
    gateway.availabilityMode = 'zonal';
    for (const address of elements(gateway, 'natGatewayAddressSet.item')) address.isPrimary = 'true';
  }
}

export function natGateways(context: RuleContext, managed: ManagedInterfaces): Rule[] {
  const { clock, duration, moto } = context;
  const gateways = new Map<string, Gateway>();
  const fields = new Map<string, Xml>();
  const isGone = (id: string): boolean => ['deleted', 'failed'].includes(String(fields.get(id)?.state));

  function gatewayOf(id: string): Gateway {
    const gateway = gateways.get(id);
    if (!gateway) throw new AwsError('NatGatewayNotFound', `The Nat Gateway ${id} was not found`);
    return gateway;
  }

  /** Why a gateway will fail after its create has succeeded, if it will. */
  async function failureOf({ params, failsLater }: Call, vpcId?: string): Promise<Xml | undefined> {
    if (failsLater) return { failureCode: failsLater.code, failureMessage: failsLater.message };
    if (params.ConnectivityType === 'private') return undefined;
    const id = params.AllocationId;
    const [address] = (await moto.ec2.describeAddresses(where('allocation-id', id))).Addresses ?? [];
    if (!address) throw new AwsError('InvalidAllocationID.NotFound', `The allocation ID '${id}' does not exist`);
    if (address.AssociationId) {
      const failureMessage = `Elastic IP address [${id}] is already associated`;
      return { failureCode: 'Resource.AlreadyAssociated', failureMessage };
    }
    if (await internetGatewayOf(context, vpcId)) return undefined;
    return { failureCode: 'Gateway.NotAttached', failureMessage: `Network ${vpcId} has no Internet gateway attached` };
  }

  async function create(call: Call, next: Next): Promise<Reply> {
    const { AvailabilityZone: zone = '', VpcId } = await subnetOf(context, call.params.SubnetId);
    const failure = await failureOf(call, VpcId);
    const { ConnectivityType = 'public', AllocationId } = call.params;
    const reply = await next(withParams(call, { ConnectivityType, AllocationId: failure ? undefined : AllocationId }));
    if (!succeeded(reply)) return reply;

    const result = xmlResult(reply);
    const id = text(result, 'natGateway.natGatewayId');
    const interfaceId = text(result, 'natGateway.natGatewayAddressSet.item.networkInterfaceId');
    managed.hold(interfaceId, { type: 'nat_gateway', description: `Interface for NAT Gateway ${id}`, isPublic: false });
    fields.set(id, { state: 'pending' });
    const cancel = clock.after(duration('natGatewayCreate', zone), async () => {
      fields.set(id, failure ? { state: 'failed', ...failure } : { state: 'available' });
      if (failure) await managed.release(interfaceId);
    });
    gateways.set(id, { zone, interfaceId, cancel });
    return editXml(reply, (created) => Object.assign(created.natGateway ?? {}, { state: 'pending' }));
  }

  async function remove(call: Call, next: Next): Promise<Reply> {
    const id = call.params.NatGatewayId ?? '';
    const { zone, interfaceId, cancel } = gatewayOf(id);
    if (!String(fields.get(id)?.state).startsWith('delet')) {
      cancel();
      fields.set(id, { state: 'deleting' });
      clock.after(duration('natGatewayDelete', zone), async () => {
        await next(call);
        await managed.release(interfaceId);
        fields.set(id, { state: 'deleted' });
      });
    }
    return xmlReply(call, { natGatewayId: id });
  }

  return [
    { service: 'ec2', actions: ['CreateNatGateway'], handle: create },
    { service: 'ec2', actions: ['DeleteNatGateway'], handle: remove },
    guard('ec2', ['DescribeNatGateways'], ({ params }) => list(params, 'NatGatewayId').map((id) => gatewayOf(id))),
    overlayRule({ describe: 'DescribeNatGateways', fields, filter }),
    {
      service: 'ec2',
      actions: ['DescribeNatGateways'],
      handle: async (call, next) => editXml(await next(call), showAsZonal),
    },
    guard('ec2', ['CreateRoute', 'ReplaceRoute'], ({ params: { NatGatewayId: id } }) => {
      if (id && (!gateways.has(id) || isGone(id))) {
        throw new AwsError('InvalidNatGatewayID.NotFound', `The natGateway ID '${id}' does not exist`);
      }
    }),
    {
      service: 'ec2',
      actions: ['DescribeRouteTables'],
      async handle(call, next) {
        const reply = await next(call);
        if (![...gateways.keys()].some((id) => isGone(id) && reply.body.includes(id))) return reply;
        return editXml(reply, (result) => {
          for (const route of elements(result, 'routeTableSet.item.routeSet.item')) {
            if (isGone(text(route, 'natGatewayId'))) route.state = 'blackhole';
          }
        });
      },
    },
  ];
}
