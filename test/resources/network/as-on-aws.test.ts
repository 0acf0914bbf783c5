// What AWS does late, or only for a moment, and what a cluster of the first release has in place of today's settings.
import { inboundRules } from '../../../lib/resources/network/firewall';
import { toPermission } from '../../../lib/resources/network/ip-permissions';
import { contextOf, recordOf } from '../../support/resources';
import { aws, endpoint, expectCleanDelete, rulesOf, settled, theirs } from './company-account';
import { apply, create, drift, resolve } from './fixtures';

const PUBLIC = { network: { egress: 'public' } };

describe('a denial of a call that goes by the tags of something new', () => {
  const denied = (service, actions: string, times?) =>
    actions.split(' ').map((action) => ({ service, action, error: 'AccessDenied', times }));

  test('is waited out', async () => {
    const faults = [
      ...denied('ec2', 'AuthorizeSecurityGroupIngress CreateRoute AssociateRouteTable AttachInternetGateway', 2),
      ...denied('ec2', 'CreateNatGateway ModifyVpcAttribute', 1),
      ...denied('elasticloadbalancing', 'CreateListener RegisterTargets ModifyTargetGroupAttributes', 2),
    ];
    const start = endpoint.calls().length;
    endpoint.setFaults(faults);
    const record = await create();
    const struck = endpoint
      .calls()
      .slice(start)
      .filter(({ fault }) => fault);
    expect(new Set(struck.map(({ action }) => action))).toEqual(new Set(faults.map(({ action }) => action)));
    await settled(record);
    await expectCleanDelete(record);
  });

  test('fails the apply if it lasts', async () => {
    const record = await resolve(recordOf(PUBLIC));
    endpoint.setFaults(denied('elasticloadbalancing', 'CreateListener'));
    await expect(apply(record)).rejects.toMatchObject({
      code: 'AccessDenied',
      message: expect.stringContaining('CreateListener'),
    });
    await expectCleanDelete(record);
  });
});

const admits = (rules, protocol: string, port: number) =>
  rules.some((rule) => rule.protocol === protocol && rule.fromPort <= port && port <= rule.toPort);

test.each(['cilium', 'calico', 'none'])("with %s, workers reach the members' exporters, and never etcd", (cni) => {
  const rules = inboundRules(contextOf(recordOf({ network: { cni } })).cluster, 'control-plane').filter(
    ({ source }) => source.value.ref === 'security-group/worker',
  );
  expect([6443, 9100, 9962, 9963, 9964, 9091, 10250, 30080].filter((port) => !admits(rules, 'tcp', port))).toEqual([]);
  expect([8472, 4789, 7946].filter((port) => !admits(rules, 'udp', port))).toEqual([]);
  expect([2379, 2380, 2381].filter((port) => admits(rules, 'tcp', port))).toEqual([]);
  expect(rules.filter(({ protocol }) => protocol === '-1')).toEqual([]);
});

test("the first release's rules and draining time are no drift, and the next apply replaces them", async () => {
  const record = await create(PUBLIC);
  const [GroupId, source] = ['control-plane', 'worker'].map((role) => record.state[`security-group/${role}`].id);
  const TargetGroupArn = record.state['target-group/public'].id;
  const Key = 'deregistration_delay.timeout_seconds';
  const fromWorkers = async () => (await rulesOf(record, 'control-plane')).filter((rule) => rule.source === source);
  const rule = (protocol, fromPort, toPort = fromPort) =>
    toPermission({ protocol, fromPort, toPort, source, description: 'slipway: of the release' });
  const released = [
    ...[6443, 10250, 4240, 4244].map((port) => rule('tcp', port)),
    ...[8472, 51871].map((port) => rule('udp', port)),
    ...[rule('icmp', -1), rule('tcp', 30000, 32767), rule('udp', 30000, 32767)],
  ];
  await aws.ec2.revokeSecurityGroupIngress({ GroupId, IpPermissions: (await fromWorkers()).map(toPermission) });
  await aws.ec2.authorizeSecurityGroupIngress({ GroupId, IpPermissions: released.slice(1) });
  await aws.elbv2.modifyTargetGroupAttributes({ TargetGroupArn, Attributes: [{ Key, Value: '31' }] });
  expect((await drift(record)).map(({ key }) => key).sort()).toEqual([
    'security-rules/control-plane',
    'target-group/public',
  ]);

  await aws.ec2.authorizeSecurityGroupIngress({ GroupId, IpPermissions: released.slice(0, 1) });
  await aws.elbv2.modifyTargetGroupAttributes({ TargetGroupArn, Attributes: [{ Key, Value: '30' }] });
  expect(await drift(record)).toEqual([]);

  const { notes } = await apply(record);
  expect(admits(await fromWorkers(), 'tcp', 9100)).toBe(true);
  expect(notes).toEqual([expect.stringMatching(/Workers may now reach/)]);
  const { Attributes } = await aws.elbv2.describeTargetGroupAttributes({ TargetGroupArn });
  expect(Number(Attributes.find((each) => each.Key === Key).Value)).toBeGreaterThanOrEqual(120);
  await settled(record);
  await expectCleanDelete(record);
});

test('the local cloud deletes a subnet while its route table is being unlinked and deleted', async () => {
  const printed = jest.spyOn(console, 'error');
  const VpcId = theirs.vpcId;
  const outcomes = await Promise.all(
    Array.from({ length: 12 }, async (_, at) => {
      const { SubnetId } = (await aws.ec2.createSubnet({ VpcId, CidrBlock: `172.20.${100 + at}.0/24` })).Subnet;
      const { RouteTableId } = (await aws.ec2.createRouteTable({ VpcId })).RouteTable;
      const { AssociationId } = await aws.ec2.associateRouteTable({ RouteTableId, SubnetId });
      const unlink = async () => {
        for (let look = 0; look < at % 4; look++) await aws.ec2.describeVpcs({ VpcIds: [VpcId] });
        await aws.ec2.disassociateRouteTable({ AssociationId }).catch((error) => error);
        await aws.ec2.deleteRouteTable({ RouteTableId });
      };
      return Promise.allSettled([aws.ec2.deleteSubnet({ SubnetId }), unlink()]);
    }),
  );
  expect(outcomes.flat().filter(({ status }) => status === 'rejected')).toEqual([]);
  expect(printed).not.toHaveBeenCalled();
  printed.mockRestore();
});
