// The files in examples/, and other shapes that companies run, created side by side on modelled machines.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { parse } from 'yaml';
import { hostedZone } from '../resources/network/fixtures';
import { expectSettled, type Fleet, startFleet, withWorkers } from '../support/fleet';
import {
  accountOf,
  apply,
  clusterNow,
  expectAccount,
  groupOf,
  http,
  purge,
  succeed,
  until,
} from '../support/workflows';

jest.setTimeout(900_000);

let fleet: Fleet;
let theirs;
let before;

/** Three private subnets that leave through the company's NAT gateway, and a private zone. */
async function companyNetwork({ clients }: Fleet) {
  const { ec2 } = clients;
  const { VpcId } = (await ec2.createVpc({ CidrBlock: '10.20.0.0/16' })).Vpc;
  await ec2.modifyVpcAttribute({ VpcId, EnableDnsHostnames: { Value: true } });
  const { InternetGatewayId } = (await ec2.createInternetGateway({})).InternetGateway;
  await ec2.attachInternetGateway({ VpcId, InternetGatewayId });
  const subnet = async (zone, third, target) => {
    const input = { VpcId, AvailabilityZone: `us-east-1${zone}`, CidrBlock: `10.20.${third}.0/24` };
    const { SubnetId } = (await ec2.createSubnet(input)).Subnet;
    const { RouteTableId } = (await ec2.createRouteTable({ VpcId })).RouteTable;
    await ec2.associateRouteTable({ RouteTableId, SubnetId });
    await ec2.createRoute({ RouteTableId, DestinationCidrBlock: '0.0.0.0/0', ...target });
    return SubnetId;
  };
  const SubnetId = await subnet('a', 0, { GatewayId: InternetGatewayId });
  const { AllocationId } = await ec2.allocateAddress({ Domain: 'vpc' });
  const { NatGatewayId } = (await ec2.createNatGateway({ SubnetId, AllocationId })).NatGateway;
  await until(async () => (await ec2.describeNatGateways({})).NatGateways[0].State === 'available');
  const subnets = await Promise.all(['a', 'b', 'c'].map((zone, index) => subnet(zone, index + 1, { NatGatewayId })));
  return { VpcId, subnets, zoneId: await hostedZone(clients, 'internal.example.com', VpcId) };
}

const example = (name) => readFileSync(join(__dirname, '../../examples', `${name}.yaml`), 'utf8');

async function create(text) {
  const { metadata, spec } = parse(text);
  await succeed(fleet, 'POST', '/clusters', text);
  await expectSettled(fleet, metadata.name, spec);
  return clusterNow(fleet, metadata.name);
}

async function loadBalancersOf({ name }) {
  const { loadBalancers } = await accountOf(fleet);
  return loadBalancers.filter(({ Tags }) => Tags.some(({ Value }) => Value === name));
}

beforeAll(async () => {
  fleet = await startFleet();
  theirs = await companyNetwork(fleet);
  before = await accountOf(fleet);
});
// Purges leave the account, with all that was borrowed, exactly as it was.
afterAll(async () => {
  const { items } = (await http(fleet, 'GET', '/clusters')).body;
  await Promise.all(items.map(({ name }) => purge(fleet, name)));
  await expectAccount(fleet, before);
});
afterAll(() => fleet?.stop());

describe('creating', () => {
  test.concurrent('small.yaml has two machines', async () => {
    await create(example('small'));
    expect((await fleet.machines('small')).map(({ group }) => group).sort()).toEqual(['control-plane-1', 'default']);
  });

  test.concurrent('highly-available.yaml spreads over three zones, with an empty Spot group', async () => {
    const { name } = await create(example('highly-available'));
    for (const group of ['control-plane', 'general']) {
      const zones = (await fleet.machines(name, group)).map(({ zone }) => zone);
      expect(zones.sort()).toEqual(['us-east-1a', 'us-east-1b', 'us-east-1c']);
    }
    expect(await groupOf(fleet, name, 'batch')).toMatchObject({
      DesiredCapacity: 0,
      MixedInstancesPolicy: { InstancesDistribution: { OnDemandPercentageAboveBaseCapacity: 0 } },
      Tags: expect.arrayContaining([
        expect.objectContaining({
          Key: 'k8s.io/cluster-autoscaler/node-template/taint/workload',
          Value: 'batch:NoSchedule',
        }),
      ]),
    });
  });

  test.concurrent('private-borrowed-network.yaml runs in their subnets, with nothing public', async () => {
    const text = example('private-borrowed-network')
      .replace(/vpc-0\w+/, theirs.VpcId)
      .replace(/subnet-0123456789abcdef(\d)/g, (_, index) => theirs.subnets[index - 1]);
    const cluster = await create(text);
    expect(cluster.endpoint).toBe('https://api.private.internal.example.com:6443');
    expect((await loadBalancersOf(cluster)).map(({ Scheme }) => Scheme)).toEqual(['internal']);
    const { ResourceRecordSets } = await fleet.aws.route53.listResourceRecordSets({ HostedZoneId: theirs.zoneId });
    expect(ResourceRecordSets.map(({ Name }) => Name)).toContain('api.private.internal.example.com.');
    for (const id of await fleet.ids('private')) {
      const { SubnetId, PublicIpAddress } = await fleet.instance(id);
      expect(theirs.subnets).toContain(SubnetId);
      expect(PublicIpAddress).toBeUndefined();
    }
  });

  test.concurrent('both load balancers, external DNS, no backups, Calico, arm64, Ubuntu and Spot', async () => {
    const workers = [
      { name: 'arm', instanceTypes: ['m6g.large'], image: 'ubuntu-24.04' },
      { name: 'cheap', instanceTypes: ['m5.large', 'm5.xlarge'], spot: true },
    ];
    const spec = withWorkers(workers, {
      network: { egress: 'single-nat', cni: 'calico' },
      api: { loadBalancer: 'both', allowedCidrs: ['203.0.113.0/24'] },
      dns: { provider: 'external', name: 'api.odd.example.org' },
      backup: { enabled: false },
    });
    const { notes, steps } = await apply(fleet, 'odd', spec);
    await expectSettled(fleet, 'odd', spec);
    const cluster = await clusterNow(fleet, 'odd');
    const balancers = await loadBalancersOf(cluster);
    expect(balancers.map(({ Scheme }) => Scheme).sort()).toEqual(['internal', 'internet-facing']);
    const { DNSName } = balancers.find(({ Scheme }) => Scheme === 'internet-facing');
    expect(notes).toContainEqual(expect.stringContaining(`api.odd.example.org CNAME ${DNSName}`));

    const { ImageId } = await fleet.instance((await fleet.ids('odd', 'arm'))[0]);
    const [image] = (await fleet.aws.ec2.describeImages({ ImageIds: [ImageId] })).Images;
    expect(image).toMatchObject({ Architecture: 'arm64', Name: expect.stringMatching(/ubuntu/i) });

    expect(steps.map(({ name }) => name).filter((name) => /backup|snapshot/i.test(name))).toEqual([]);
    const naming = (text) => fleet.calls().filter(({ params }) => JSON.stringify(params).includes(text));
    expect(naming(`backups/${cluster.id}`).filter(({ action }) => action !== 'ListObjectsV2')).toEqual([]);
    expect(naming('example.org').filter(({ service }) => service === 'route53')).toEqual([]);
  });
});
