// A stack that allows only some hosted zones, and a cluster whose zone leaves the list.
import { planCluster } from '../../../lib/inspect/plan';
import { resolveDns } from '../../../lib/inspect/preflight/dns';
import { noFindings } from '../../../lib/inspect/preflight/findings';
import { validateCluster } from '../../../lib/inspect/validation';
import { changesAmong } from '../../../lib/inspect/validation/changes';
import { STACK_SETTINGS_VARIABLE } from '../../../lib/stack-settings';
import type { Clients } from '../../../local-cloud/endpoint/clients';
import { beyond, listAccount } from '../../support/account';
import { startEndpoint, type TestEndpoint } from '../../support/endpoint';
import { contextOf, converge, createTestBucket, recordOf, testStack } from '../../support/resources';
import { step } from '../../support/story';
import { create, destroy, hostedZone, inputOf, RESOURCES, TIME_SCALE } from './fixtures';

let endpoint: TestEndpoint;
let aws: Clients;

const allowing = (...zones: string[]) => ({ ...testStack, allowed: { ...testStack.allowed, zones } });
const problem = (text: string) => ({ path: 'spec.dns.zone', message: expect.stringContaining(text) });
const newVpc = async () => (await aws.ec2.createVpc({ CidrBlock: '172.21.0.0/16' })).Vpc.VpcId;
/** The calls that IAM would have refused. */
const callsOn = (zoneId: string, from = 0) =>
  endpoint
    .calls()
    .slice(from)
    .filter(({ params }) => params.HostedZoneId === zoneId);

async function dnsOf(record, stack) {
  const findings = noFindings();
  return { ...(await resolveDns({ ...inputOf(record), stack }, findings)), problems: findings.problems };
}

beforeAll(async () => {
  endpoint = await startEndpoint({ timeScale: TIME_SCALE });
  aws = endpoint.context.aws;
  await createTestBucket();
});
afterAll(() => endpoint.stop());

test('preflight refuses a zone that is not listed, by id or by name, and does not settle for its parent', async () => {
  const parent = await hostedZone(aws, 'example.com');
  const child = await hostedZone(aws, 'team.example.com');
  const stack = allowing(parent);
  const recordIn = (zone?: string) => recordOf({ dns: { provider: 'route53', zone } }, { name: 'a.team.example.com' });
  for (const zone of [child, 'team.example.com', undefined]) {
    expect(await dnsOf(recordIn(zone), stack)).toEqual({
      problems: [problem(`the stack does not allow the hosted zone ${child}`)],
    });
  }
  expect(await dnsOf(recordIn(parent), stack)).toMatchObject({ zoneId: parent, problems: [] });
  expect((await dnsOf(recordIn(parent), allowing())).problems).toEqual([problem('It allows no zones')]);

  const wanted = recordIn(child);
  const plan = await planCluster({ name: wanted.name, spec: wanted.spec, stack, bucket: contextOf(wanted).bucket });
  expect(plan.problems).toEqual([problem(`It allows only these zones: ${parent}`)]);
  expect(callsOn(child)).toEqual([]);
});

test("of two private zones of one name, only the listed one is asked about the cluster's VPC", async () => {
  const vpcId = await newVpc();
  const other = await hostedZone(aws, 'twin.example', await newVpc());
  const listed = await hostedZone(aws, 'twin.example', vpcId);
  const record = recordOf({ dns: { provider: 'route53', zone: 'twin.example', private: true }, network: { vpcId } });
  expect(await dnsOf(record, allowing(listed))).toMatchObject({ zoneId: listed, problems: [] });
  expect(callsOn(other)).toEqual([]);
});

test('a cluster whose zone leaves the list is told, and its delete ends only once the zone is back', async () => {
  const zone = await hostedZone(aws, 'inner.example', await newVpc());
  const before = await listAccount();
  const record = await create({ dns: { provider: 'route53', zone, private: true } });
  const stack = allowing('ZOTHER');
  const from = endpoint.calls().length;
  const told = `no longer allows the hosted zone ${zone}`;

  await step('validation warns, and preflight refuses even a spec that drops the record', async () => {
    process.env[STACK_SETTINGS_VARIABLE] = JSON.stringify(stack);
    const withImages = { ...record, resolved: { ...record.resolved, kubernetesVersion: '1.34.3', images: {} } };
    const { warnings } = await validateCluster(withImages, { drift: false });
    expect(warnings).toContainEqual({ kind: 'HostedZone', name: zone, message: expect.stringContaining(told) });
    for (const spec of [record.spec, recordOf().spec]) {
      expect((await dnsOf({ ...record, spec }, stack)).problems).toEqual([problem(told)]);
    }
  });

  await step('there is no drift, and the stages that a restore runs pass', async () => {
    expect(await changesAmong(RESOURCES, contextOf(record, stack))).toEqual([]);
    await converge(RESOURCES, record, { stack, secondMs: 1000 / TIME_SCALE });
  });

  await step('a delete fails, and names what it left', async () => {
    const failure = await destroy(record, { stack }).catch((error) => error);
    expect(failure).toMatchObject({ code: 'ZoneNotAllowed', hint: expect.stringContaining('--allowed-zones') });
    expect(failure.message).toContain('DNS record api.demo.inner.example is left');
    expect(failure.message).toContain(`with private zone ${zone} is left`);
    expect(callsOn(zone, from)).toEqual([]);
  });

  await step('with the zone listed again, nothing is left', async () => {
    await destroy(record, { stack: allowing(zone) });
    expect(beyond(await listAccount(), before)).toEqual({});
  });
}, 300_000);
