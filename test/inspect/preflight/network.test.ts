import { planCluster } from '../../../lib/inspect/plan';
import { preflight } from '../../../lib/inspect/preflight';
import { resolveDns } from '../../../lib/inspect/preflight/dns';
import { noFindings } from '../../../lib/inspect/preflight/findings';
import type { Clients } from '../../../local-cloud/endpoint/clients';
import {
  apply,
  destroy,
  hostedZone,
  inputOf,
  putRecord,
  resolve,
  TIME_SCALE,
  theirVpc,
} from '../../resources/network/fixtures';
import { beyond, listAccount } from '../../support/account';
import { startEndpoint, type TestEndpoint } from '../../support/endpoint';
import { contextOf, createTestBucket, recordOf, testStack } from '../../support/resources';

let endpoint: TestEndpoint;
let aws: Clients;
let theirs: Awaited<ReturnType<typeof theirVpc>>;

const check = (spec, fields?) => preflight(inputOf(recordOf(spec, fields)));
const problem = (path, text) => ({ path, message: expect.stringContaining(text) });

async function dnsOf(name, dns, more = {}, fields = {}) {
  const findings = noFindings();
  const record = recordOf({ dns: { provider: 'route53', ...dns }, ...more }, { name, ...fields });
  return { ...(await resolveDns(inputOf(record), findings)), problems: findings.problems };
}

function plan(spec, record?) {
  const wanted = recordOf(spec);
  return planCluster({ name: 'demo', spec: wanted.spec, record, stack: testStack, bucket: contextOf(wanted).bucket });
}

beforeAll(async () => {
  endpoint = await startEndpoint({ timeScale: TIME_SCALE, quotas: { 'L-0263D0A3': 5 } });
  aws = endpoint.context.aws;
  await createTestBucket();
  theirs = await theirVpc(aws);
  // With their NAT gateway's, three of the five addresses are in use.
  for (const _ of [1, 2]) await aws.ec2.allocateAddress({ Domain: 'vpc' });
});
afterEach(() => endpoint.setFaults([]));
afterAll(() => endpoint.stop());

describe('choosing a zone', () => {
  test('it goes by visibility, then by VPC, and lists those that still fit', async () => {
    const inTheirs = await hostedZone(aws, 'split.example', theirs.vpcId);
    const open = await hostedZone(aws, 'split.example');
    const elsewhere = await hostedZone(
      aws,
      'split.example',
      (await aws.ec2.createVpc({ CidrBlock: '10.9.0.0/16' })).Vpc.VpcId,
    );
    const borrowed = { network: { vpcId: theirs.vpcId } };

    expect(await dnsOf('a.split.example', {})).toMatchObject({ zoneId: open, name: 'api.a.split.example' });
    expect(await dnsOf('a.split.example', { private: true }, borrowed)).toMatchObject({ zoneId: inTheirs });
    const [{ message }] = (await dnsOf('a.split.example', { private: true })).problems;
    expect(message).toContain(inTheirs);
    expect(message).toContain(elsewhere);
    expect(await dnsOf('a', { zone: elsewhere })).toMatchObject({
      zoneId: elsewhere,
      name: 'api.a.split.example',
      private: true,
    });
    expect((await dnsOf('a', { zone: elsewhere }, borrowed)).problems).toEqual([
      problem('spec.dns.zone', 'not associated'),
    ]);
  });

  test('an id wins over a longer name, and a zone that was chosen stays', async () => {
    const parent = await hostedZone(aws, 'example.com');
    const child = await hostedZone(aws, 'c1.example.com');
    expect(await dnsOf('c1.example.com', {})).toMatchObject({ zoneId: child });
    expect(await dnsOf('c1.example.com', { zone: parent })).toMatchObject({
      zoneId: parent,
      name: 'api.c1.example.com',
    });
    expect(await dnsOf('c1.example.com', {}, {}, { resolved: { dns: { zoneId: parent } } })).toMatchObject({
      zoneId: parent,
    });
    expect((await dnsOf('c1.notexample.com', {})).problems).toEqual([
      problem('spec.dns.zone', 'no public hosted zone'),
    ]);
  });

  test('a record that points elsewhere stops the create, and nothing is written', async () => {
    await putRecord(aws, await hostedZone(aws, 'taken.example'), 'api.c1.taken.example');
    const before = await listAccount();
    const { problems, resolved } = await check({ dns: { provider: 'route53' } }, { name: 'c1.taken.example' });
    expect(problems).toEqual([problem('spec.dns.name', 'api.c1.taken.example, which points to 192.0.2.1')]);
    expect(resolved).toBeUndefined();
    expect(beyond(await listAccount(), before)).toEqual({});
  });
});

describe('quotas', () => {
  const threeZones = { controlPlane: { count: 3 } };

  test('three NAT gateways do not fit in the two addresses that are left', async () => {
    const { problems } = await check(threeZones);
    expect(problems).toEqual([problem('spec.network.egress', 'needs 3 more, and 3 of 5 are in use')]);
    expect(problems[0].message).toContain('L-0263D0A3');
    expect((await check({ ...threeZones, network: { egress: 'single-nat' } })).problems).toEqual([]);
  });

  test('a quota that cannot be read is said, and the refusal that follows stops the create', async () => {
    endpoint.setFaults([{ service: 'servicequotas', error: 'AccessDeniedException' }]);
    const { problems, unchecked } = await check(threeZones);
    expect(problems).toEqual([]);
    expect(unchecked.join('\n')).toMatch(/Elastic IP addresses: .* GetServiceQuota/);
    endpoint.setFaults([]);

    const record = await resolve(recordOf(threeZones));
    await expect(apply(record)).rejects.toMatchObject({ code: 'QuotaExceeded' });
    // On a resume, the two addresses that it got are not asked for again.
    expect((await preflight(inputOf({ ...record, resolved: undefined }))).problems).toEqual([
      problem('spec.network.egress', 'needs 1 more, and 5 of 5'),
    ]);
    await destroy(record);
  });
});

describe('borrowed things', () => {
  test('every problem is reported at once', async () => {
    const { problems } = await check({
      network: {
        vpcId: theirs.vpcId,
        serviceCidr: '172.20.128.0/20',
        subnets: [
          { zone: 'us-east-1a', id: theirs.isolatedId },
          { zone: 'us-east-1b', id: theirs.privateId, type: 'public' },
          { zone: 'us-east-1a', id: 'subnet-0123456789abcdef0' },
          { zone: 'us-east-1a', cidr: '172.20.0.0/25', egress: 'nat-0123456789abcdef0' },
          { zone: 'us-east-1a', cidr: '172.20.9.0/24', egress: 'tgw-0123456789abcdef0' },
        ],
      },
      api: { securityGroups: ['sg-0123456789abcdef0'], allowedCidrs: ['pl-0123456789abcdef0'] },
    });
    expect(problems).toEqual([
      problem('spec.api.allowedCidrs[0]', 'does not exist'),
      problem('spec.api.securityGroups[0]', 'does not exist'),
      problem('spec.network.serviceCidr', 'overlaps 172.20.0.0/16'),
      problem('spec.network.subnets', 'needs a public subnet in us-east-1a'),
      problem('spec.network.subnets[0].id', 'no working default route'),
      problem('spec.network.subnets[1].id', 'is not public'),
      problem('spec.network.subnets[1].zone', 'is in us-east-1a'),
      problem('spec.network.subnets[2].id', 'has no subnet'),
      problem('spec.network.subnets[3].cidr', 'overlaps 172.20.0.0/24'),
      problem('spec.network.subnets[3].egress', 'has no NAT gateway'),
      problem('spec.network.subnets[4].egress', 'is not attached'),
    ]);
  });

  test('a VPC or a zone that does not exist is named', async () => {
    const { problems } = await check({ network: { vpcId: 'vpc-0123456789abcdef0', zones: ['us-east-1z'] } });
    expect(problems).toEqual([
      problem('spec.network.vpcId', 'vpc-0123456789abcdef0'),
      problem('spec.network.zones', 'us-east-1z'),
    ]);
  });
});

describe('plan', () => {
  test('a new cluster is all creations, priced from the dated table where there is no price list', async () => {
    const { changes, cost, monthlyCostUsd, notes, problems } = await plan({});
    expect(problems).toEqual([]);
    expect(new Set(changes.map(({ action }) => action))).toEqual(new Set(['create']));
    expect(changes.map(({ key }) => key)).toEqual(
      expect.arrayContaining(['vpc', 'nat-gateway/us-east-1a', 'instance-group/default']),
    );
    expect(cost).toContainEqual({ item: 'NAT gateways', quantity: 1, monthlyUsd: 32.85, source: 'fallback-table' });
    const hourly = 3 * 0.0416 + 0.045 + 0.0225 + 2 * 0.005;
    const unstreamed = (await plan({ backup: { continuous: false } })).monthlyCostUsd;
    expect(unstreamed).toBeCloseTo(730 * hourly + (3 * 40 + 20) * 0.08, 1);
    expect(monthlyCostUsd - unstreamed).toBeCloseTo(3.34, 2);
    expect(notes.join('\n')).toContain('dated 2026-12-25');
  });

  test('an unknown price is left out of the total, and named', async () => {
    const { cost, notes } = await plan({ workers: [{ name: 'big', instanceTypes: ['c5.4xlarge'] }] });
    expect(cost).toContainEqual({
      item: 'big machines (c5.4xlarge)',
      quantity: 2,
      monthlyUsd: null,
      source: 'unknown',
    });
    expect(notes.join('\n')).toContain('no known price: big machines (c5.4xlarge)');
  });

  test('a change that cannot be made is refused by its field', async () => {
    const record = recordOf({ network: { zones: ['us-east-1a'] } });
    record.resolved = (await preflight(inputOf(record))).resolved;
    record.state['network-interface/control-plane-1'] = { id: 'eni-0123456789abcdef0' };
    const { changes, problems } = await plan({ network: { zones: ['us-east-1b'], cni: 'calico' } }, record);
    expect(problems).toEqual([
      problem('spec.network.cni', 'cannot change'),
      problem('spec.network.zones', 'control-plane-1'),
    ]);
    expect(changes).toEqual([]);
  });
});
