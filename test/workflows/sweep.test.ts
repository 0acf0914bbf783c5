// The sweep, over two clusters of modelled machines.

import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { EventBridge } from '@aws-sdk/client-eventbridge';
import { backupsPrefix, keys } from '../../lib/protocol/layout';
import { hostedZone } from '../resources/network/fixtures';
import { expectSettled, type Fleet, startFleet, withWorkers } from '../support/fleet';
import { sharedSetUp, step } from '../support/story';
import { accountOf, apply, clusterNow, ended, groupOf, http, succeed, until } from '../support/workflows';

jest.setTimeout(600_000);

const dns = { provider: 'route53', zone: 'example.com' };
const specs = {
  watched: withWorkers([{ name: 'default' }], { dns, lifecycle: { ttl: '1s', deletionProtection: true } }),
  mended: withWorkers([{ name: 'default' }, { name: 'spare' }], { dns, lifecycle: { drift: 'repair' } }),
};

let fleet: Fleet;
let zoneId: string;
let QueueUrl: string;

async function sqs(action, input) {
  const headers = {
    authorization:
      'AWS4-HMAC-SHA256 Credential=test/20260101/us-east-1/sqs/aws4_request, SignedHeaders=host, Signature=0',
    'content-type': 'application/x-amz-json-1.0',
    'x-amz-target': `AmazonSQS.${action}`,
  };
  return (await fetch(fleet.awsEndpoint, { method: 'POST', headers, body: JSON.stringify(input) })).json();
}

async function listenForPhases() {
  ({ QueueUrl } = await sqs('CreateQueue', { QueueName: 'phases' }));
  const events = new EventBridge(fleet.aws.config);
  const pattern = { source: ['slipway'], 'detail-type': ['Cluster Phase Change'], detail: { cluster: ['watched'] } };
  await events.putRule({ Name: 'phases', EventPattern: JSON.stringify(pattern) });
  const Arn = `arn:aws:sqs:${fleet.region}:${fleet.stack.accountId}:phases`;
  await events.putTargets({ Rule: 'phases', Targets: [{ Id: 'queue', Arn }] });
}

/** What the sweep's function has logged in CloudWatch's embedded metric format. */
function sweepMetrics() {
  const file = readdirSync(fleet.logs).find((name) => name.includes('sweep'));
  const lines = readFileSync(join(fleet.logs, file), 'utf8').split('\n');
  return lines.filter((line) => line.includes('"_aws"')).map((line) => JSON.parse(line.slice(line.indexOf('{'))));
}

/** Deletes a route, a rule, the record and the listener, and changes a size. */
async function meddle(name) {
  const { ec2, elbv2, route53 } = fleet.aws;
  const account = await accountOf(fleet);
  const own = (kind, key) =>
    account[kind].find(({ Tags = [] }) =>
      [name, key].every((text) => Tags.some(({ Value }) => Value.startsWith(text))),
    );
  const { RouteTableId } = own('routeTables', 'route-table/public');
  await ec2.deleteRoute({ RouteTableId, DestinationCidrBlock: '0.0.0.0/0' });
  const { GroupId, IpPermissions } = own('securityGroups', 'security-group/load-balancer');
  await ec2.revokeSecurityGroupIngress({ GroupId, IpPermissions });
  await elbv2.deleteListener({ ListenerArn: own('loadBalancers', 'load-balancer/').Listeners[0].ListenerArn });
  const { Zone, ...record } = account.records.find(({ Name, Type }) => Name.startsWith(`api.${name}.`) && Type === 'A');
  const ChangeBatch = { Changes: [{ Action: 'DELETE', ResourceRecordSet: record }] };
  // Route 53 takes one change of a zone at a time.
  await until(() => route53.changeResourceRecordSets({ HostedZoneId: zoneId, ChangeBatch }));
  await fleet.resize(name, 'default', { MaxSize: 7 });
}

const failuresOf = async (name) => (await clusterNow(fleet, name)).validation.failures;
const driftOf = async (name) =>
  (await failuresOf(name)).filter(({ kind }) => kind === 'Drift').map((failure) => failure.name.split('/')[0]);

const setUp = sharedSetUp(
  async () => {
    fleet = await startFleet();
    zoneId = await hostedZone(fleet.clients, 'example.com');
    await listenForPhases();
    await Promise.all(Object.entries(specs).map(([name, spec]) => apply(fleet, name, spec)));
  },
  () => fleet?.stop(),
);
afterEach(() => fleet.faults([]));

test(
  'it leaves sound clusters alone, reports and repairs their drift, and announces each change',
  async () => {
    await setUp.unused();
    await step(
      'over sound clusters it sends no command and changes nothing, and deletion protection overrides a ttl',
      async () => {
        const from = fleet.calls().length;
        expect(await fleet.sweep()).toMatchObject({ clusters: 2, invalid: [], strays: [], problems: [] });
        const calls = fleet.calls().slice(from);
        const changing = calls.filter(({ caller, service, action }) => {
          return caller === 'Slipway-sweep' && service !== 'dynamodb' && !/^(Describe|Get|List|Head)/.test(action);
        });
        expect(changing).toEqual([]);
        expect((await clusterNow(fleet, 'watched')).phase).toBe('ready');
        expect((await http(fleet, 'DELETE', '/clusters/watched')).status).toBe(409);
      },
    );

    await step('drift is reported, and under `drift: repair` mended without replacing a machine', async () => {
      const kept = [...(await fleet.ids('mended', 'control-plane')), ...(await fleet.ids('mended', 'default'))];
      await Promise.all(Object.keys(specs).map(meddle));
      const { AutoScalingGroupName } = await groupOf(fleet, 'mended', 'spare');
      await fleet.aws.autoScaling.deleteAutoScalingGroup({ AutoScalingGroupName, ForceDelete: true });

      expect((await fleet.sweep()).invalid).toContain('watched');
      expect((await driftOf('watched')).sort()).toEqual([
        'dns-record',
        'instance-group',
        'listener',
        'route',
        'security-rules',
      ]);
      expect(await clusterNow(fleet, 'watched')).toMatchObject({ phase: 'degraded' });
      expect(await fleet.operations('watched')).toHaveLength(1);

      const [repair] = await fleet.operations('mended');
      expect(await ended(fleet, repair)).toMatchObject({ kind: 'repair', status: 'succeeded' });
      await expectSettled(fleet, 'mended', specs.mended);
      expect(await fleet.ids('mended')).toEqual(expect.arrayContaining(kept));
    });

    await step('a repair yields to a user', async () => {
      await fleet.resize('mended', 'default', { MaxSize: 7 });
      await fleet.faults([{ service: 'autoscaling', action: 'UpdateAutoScalingGroup', error: 'Throttling' }]);
      await fleet.sweep();
      const applies = Promise.all(Object.entries(specs).map(([name, spec]) => apply(fleet, name, spec)));
      await until(async () => (await fleet.operations('mended'))[0].kind === 'update');
      await fleet.faults([]);
      await applies;
      expect((await fleet.operations('mended'))[1]).toMatchObject({ kind: 'repair', status: 'cancelled' });
      expect((await fleet.sweep()).invalid).toEqual([]);
    });

    await step('changes of phase go out as events, and the counts as metrics', async () => {
      const { Messages } = await sqs('ReceiveMessage', { QueueUrl, MaxNumberOfMessages: 10 });
      const phases = Messages.map(({ Body }) => JSON.parse(Body).detail.phase);
      expect(phases).toEqual(['creating', 'ready', 'degraded', 'updating', 'ready']);
      const metrics = sweepMetrics();
      expect(metrics).toContainEqual(
        expect.objectContaining({ PhaseChanges: 1, cluster: 'watched', phase: 'degraded' }),
      );
      expect(metrics.filter((each) => 'Clusters' in each).map((each) => each.InvalidClusters)).toEqual([0, 2, 2, 0]);
      // The alarms name exactly these.
      for (const { _aws, Stack } of metrics) {
        expect([Stack, _aws.CloudWatchMetrics]).toMatchObject([
          'Slipway',
          [{ Namespace: 'Slipway', Dimensions: [['Stack']] }],
        ]);
      }
    });
  },
  4 * 600_000,
);

test.each([
  ['breaks its check', 'resolved.images', null],
  ['cannot be read', 'schemaVersion', 99],
])("a cluster whose record %s stops no other's check", async (_, path, bad) => {
  const before = (await clusterNow(fleet, 'watched')).validation.checkedAt;
  const good = await fleet.setInRecord('mended', path, bad);
  const result = await fleet.sweep().finally(() => fleet.setInRecord('mended', path, good));
  expect(result).toMatchObject({ clusters: 2, invalid: ['mended'] });
  expect((await clusterNow(fleet, 'watched')).validation.checkedAt > before).toBe(true);
});

test('a listing of groups that comes back empty drains no node', async () => {
  const story = await fleet.watch('watched');
  const retired = async () =>
    (await fleet.sfn.listExecutions({ stateMachineArn: fleet.stack.stateMachines.retire })).executions;
  const before = (await retired()).length;
  const fault = { service: 'autoscaling', action: 'DescribeAutoScalingGroups', caller: 'Slipway-sweep', when: 'empty' };
  await fleet.faults([{ ...fault, times: 1 }]);
  expect((await fleet.sweep()).invalid).toEqual([]);
  expect(await retired()).toHaveLength(before);
  expect(await story()).toEqual([]);
});

test('it never overlaps itself: a scheduled one skips its turn, and a requested one waits', async () => {
  const stateMachineArn = fleet.stack.stateMachines.sweep;
  const from = fleet.calls().length;
  // The first sweep keeps its lock for as long as it is throttled.
  await fleet.faults([{ service: 'dynamodb', action: 'BatchGetItem', caller: 'Slipway-sweep', error: 'Throttling' }]);
  const first = fleet.sweep();
  await until(async () =>
    fleet
      .calls()
      .slice(from)
      .some(({ fault }) => fault),
  );
  const second = fleet.sweep();
  const { executionArn } = await fleet.sfn.startExecution({ stateMachineArn, input: '{}' });
  const output = await until(async () => (await fleet.sfn.describeExecution({ executionArn })).output);
  await fleet.faults([]);
  expect(JSON.parse(output)).toEqual({ status: 'skipped' });
  expect(await Promise.all([first, second])).toMatchObject([{ clusters: 2 }, { clusters: 2 }]);
});

test('with the table emptied, resources are reported and not deleted, and recover brings the clusters back', async () => {
  // Another test's fault may have left a cluster degraded.
  await fleet.sweep();
  const { table } = fleet;
  const TableName = fleet.stack.table;
  const before = await Promise.all(['mended', 'watched'].map((name) => clusterNow(fleet, name)));
  for (const { pk, sk } of (await table.scan({ TableName })).Items) await table.delete({ TableName, Key: { pk, sk } });

  const { clusters, strays } = await fleet.sweep();
  expect(clusters).toBe(0);
  for (const { id } of before)
    expect(strays).toContainEqual({ clusterId: id, resource: expect.stringMatching(/^vpc /) });

  expect((await fleet.cli('recover', '--json')).json()).toMatchObject({
    recovered: ['mended', 'watched'],
    skipped: [],
  });
  for (const { name, id, spec, endpoint } of before) {
    expect(await clusterNow(fleet, name)).toMatchObject({ id, spec, endpoint, phase: 'ready' });
  }
  expect(await fleet.sweep()).toMatchObject({ clusters: 2, invalid: [], strays: [] });
  expect((await http(fleet, 'POST', '/recover')).body.recovered).toEqual([]);
});

test('a ttl ends a cluster once its protection is off, and kept backups go when their time is up', async () => {
  setUp.useUp();
  const [watched, mended] = await Promise.all(['watched', 'mended'].map((name) => clusterNow(fleet, name)));
  await Promise.all([
    apply(fleet, 'watched', { ...specs.watched, lifecycle: { ttl: '1s' } }),
    apply(fleet, 'mended', { ...specs.mended, backup: { enabled: false } }),
  ]);
  await fleet.sweep();
  expect(await ended(fleet, (await fleet.operations('watched'))[0])).toMatchObject({
    kind: 'delete',
    status: 'succeeded',
  });
  expect(await fleet.sweep()).toMatchObject({ clusters: 1, invalid: [], strays: [] });

  for (const { id } of [watched, mended]) {
    expect(await fleet.list(backupsPrefix(id))).toContainEqual(expect.stringMatching(/manifest\.json$/));
    const marker = await fleet.read(keys.backupStore(id));
    await fleet.write(keys.backupStore(id), { ...marker, keepUntil: new Date(Date.now() - 1000).toISOString() });
  }
  await fleet.sweep();
  expect(await fleet.list('backups/')).toEqual([]);
  await succeed(fleet, 'DELETE', '/clusters/mended');
});
