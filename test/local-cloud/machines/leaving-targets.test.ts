// The local load balancer's data path, on a clock that the test moves.
import { seededDurations } from '../../../local-cloud/endpoint/durations';
import { type Endpoint, serveEndpoint } from '../../../local-cloud/endpoint-server';
import { TargetHealth } from '../../../local-cloud/machines/load-balancer/target-health';
import { type Moto, startMoto } from '../../../local-cloud/moto';
import { eventually } from './support';

const ADDRESSES = ['172.31.0.10', '172.31.0.11', '172.31.0.12'];
const sick = new Set<string>();
let moto: Moto;
let endpoint: Endpoint;
let health: TargetHealth;
let now = 0;

beforeAll(async () => {
  const machines = { at: (_, address) => ({ address, isHealthy: async () => !sick.has(address) }) };
  const rules = (context) => {
    const clock = { scale: context.clock.scale, now: () => now, after: (...args) => context.clock.after(...args) };
    health = new TargetHealth(
      { ...context, clock, latency: 'aws', duration: seededDurations('aws', 1) },
      machines as never,
    );
    return health.rules();
  };
  moto = await startMoto();
  endpoint = await serveEndpoint({ motoUrl: moto.url, region: 'us-east-1', timeScale: 200, rules: [rules] });
});
afterAll(async () => {
  await endpoint.stop();
  await moto.stop();
});

test('a deregistered target gets connections for two minutes, however short its draining, and a sick one for half a minute', async () => {
  const { ec2, elbv2 } = endpoint.context.aws;
  const [{ SubnetId, VpcId }] = (await ec2.describeSubnets({})).Subnets;
  const balancer = { Name: 'a', Type: 'network', Scheme: 'internal', Subnets: [SubnetId] } as const;
  const [{ LoadBalancerArn }] = (await elbv2.createLoadBalancer(balancer)).LoadBalancers;
  const group = { Name: 'a', Protocol: 'TCP', Port: 6443, TargetType: 'ip', VpcId } as const;
  const [{ TargetGroupArn }] = (await elbv2.createTargetGroup(group)).TargetGroups;
  const Attributes = [{ Key: 'deregistration_delay.timeout_seconds', Value: '30' }];
  await elbv2.modifyTargetGroupAttributes({ TargetGroupArn, Attributes });
  await elbv2.createListener({
    LoadBalancerArn,
    Protocol: 'TCP',
    Port: 6443,
    DefaultActions: [{ Type: 'forward', TargetGroupArn }],
  });
  const Targets = ADDRESSES.map((Id) => ({ Id, Port: 6443 }));
  await elbv2.registerTargets({ TargetGroupArn, Targets });
  const used = () =>
    health
      .targetsOf(LoadBalancerArn)
      .map(({ address }) => address)
      .sort();
  const states = async () =>
    (await elbv2.describeTargetHealth({ TargetGroupArn })).TargetHealthDescriptions.map(
      ({ TargetHealth }) => TargetHealth.State,
    ).sort();
  await eventually(() => {
    now += 100;
    expect(used()).toEqual(ADDRESSES);
  });

  const start = now;
  await elbv2.deregisterTargets({ TargetGroupArn, Targets: Targets.slice(0, 1) });
  sick.add(ADDRESSES[1]);
  await eventually(async () => expect(await states()).toEqual(['draining', 'healthy', 'unhealthy']));
  now = start + 29;
  expect(used()).toEqual(ADDRESSES);
  now = start + 119;
  expect([used(), await states()]).toEqual([
    [ADDRESSES[0], ADDRESSES[2]],
    ['healthy', 'unhealthy'],
  ]);
  now = start + 121;
  expect(used()).toEqual([ADDRESSES[2]]);
});
