// Sources: SDK CreateVpcEndpoint; VPC guide, "Gateway endpoints" (a route table takes one endpoint for a service).
import { list } from '../../endpoint/call';
import { AwsError, editXml } from '../../endpoint/reply';
import { guard, type RuleSet } from '../../endpoint/rule';
import { text, type Xml } from '../../endpoint/xml';
import { overlayRule } from './overlay';

export const vpcEndpoints: RuleSet = ({ clock, duration, moto }) => {
  const creating = new Map<string, Xml>();
  const live = async (): Promise<{ VpcId?: string; ServiceName?: string; RouteTableIds?: string[] }[]> =>
    ((await moto.ec2.describeVpcEndpoints({})).VpcEndpoints ?? []).filter(({ State }) => String(State) !== 'deleted');
  return [
    guard('ec2', ['CreateVpcEndpoint'], async ({ params }) => {
      const used = (await live()).filter(({ ServiceName }) => ServiceName === params.ServiceName);
      const taken = list(params, 'RouteTableId').find((id) => used.some((each) => each.RouteTableIds?.includes(id)));
      if (taken) throw new AwsError('RouteAlreadyExists', `route table ${taken} already has a route to that service`);
    }),
    {
      service: 'ec2',
      actions: ['CreateVpcEndpoint'],
      handle: async (call, next) =>
        editXml(await next(call), (result) => {
          const id = text(result, 'vpcEndpoint.vpcEndpointId');
          Object.assign(result.vpcEndpoint ?? {}, { state: 'pending' });
          creating.set(id, { state: 'pending' });
          clock.after(duration('vpcEndpointCreate', call.params.ServiceName?.split('.').at(-1) ?? ''), () =>
            creating.delete(id),
          );
        }),
    },
    overlayRule({ describe: 'DescribeVpcEndpoints', fields: creating, filter: () => undefined }),
    guard('ec2', ['DeleteVpc'], async ({ params: { VpcId: id } }) => {
      if ((await live()).some(({ VpcId }) => VpcId === id)) {
        throw new AwsError('DependencyViolation', `The vpc '${id}' has dependencies and cannot be deleted.`);
      }
    }),
  ];
};
