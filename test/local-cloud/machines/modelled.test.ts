// Three modelled members and their workers.

import { keys } from '../../../lib/protocol/layout';
import { setMachineFaults } from '../../../local-cloud/machines/faults';
import { readData, writeData } from '../../../local-cloud/machines/modelled/data';
import { startEndpoint } from '../../support/endpoint';
import { testStack } from '../../support/resources';
import { sharedSetUp, step } from '../../support/story';
import { eventually, launchCluster, prepareAccount } from './support';

const MEMBERS = ['control-plane-1', 'control-plane-2', 'control-plane-3'];
const inline = (name) => ({ name, source: { kind: 'inline', text: '' } });

let endpoint;
let aws;
let cluster;
let backupId;
let earlyVolume;

const status = async (member = 'control-plane-1') => (await cluster.command('status', {}, { member })).result;
const faults = (...list) => setMachineFaults(endpoint.clients.ssm, list);
const write = (key, value) => writeData(endpoint.clients.ssm, cluster.record.id, key, value);
const read = () => readData(endpoint.clients.ssm, cluster.record.id);
async function claimVolume() {
  const Tags = [{ Key: `kubernetes.io/cluster/${cluster.record.id}`, Value: 'owned' }];
  const TagSpecifications = [{ ResourceType: 'volume', Tags }];
  return (await aws.ec2.createVolume({ AvailabilityZone: 'us-east-1a', Size: 1, TagSpecifications })).VolumeId;
}
const applySystemAddons = () =>
  cluster.command('addons', { set: 'system', addons: [inline('cilium'), inline('aws-cloud-controller-manager')] });
const allBooted = (groups) => Promise.all(groups.map((group) => cluster.booted(group)));
const send = (instanceId, commandId) =>
  aws.ssm.sendCommand({
    DocumentName: testStack.commandDocument,
    InstanceIds: [instanceId],
    Parameters: { id: [commandId] },
  });

/** Ends members and deletes their data, as if their volumes had been lost and made again. */
async function loseVolumes(...members) {
  const settings = await cluster.bucket.readJson(keys.settings(cluster.record.id));
  const groups = members.map((member) => ({
    AutoScalingGroupName: cluster.record.state[`instance-group/${member}`].id,
  }));
  for (const group of groups) await aws.autoScaling.suspendProcesses({ ...group, ScalingProcesses: ['Launch'] });
  await cluster.terminate(...members);
  for (const { name, etcdVolumeId } of settings.members) {
    if (!members.includes(name)) continue;
    await eventually(() => aws.ec2.deleteVolume({ VolumeId: etcdVolumeId }));
  }
  await cluster.converge();
  for (const group of groups) await aws.autoScaling.resumeProcesses({ ...group, ScalingProcesses: ['Launch'] });
}

const setUp = sharedSetUp(
  async () => {
    // The product's clients keep their first address, so a second endpoint takes the port of the first.
    endpoint = await startEndpoint({ machines: 'modelled', timeScale: 40, port: endpoint?.port });
    ({ aws } = endpoint.context);
    await prepareAccount(endpoint);
    cluster = await launchCluster(endpoint, {
      controlPlane: { count: 3 },
      network: { egress: 'single-nat' },
      workers: [{ name: 'default', min: 2, max: 2 }],
    });
    for (const group of [...MEMBERS, 'default']) await cluster.removeHooks(group);
    await allBooted([...MEMBERS, 'default']);
  },
  () => endpoint.stop(),
);
afterEach(() => faults());

test('nodes join, and are ready only once a network plugin and a cloud controller are applied', async () => {
  await setUp.unused();
  const all = (fields) => Array(5).fill(expect.objectContaining(fields));
  expect((await status()).nodes).toEqual(all({ ready: false, lacksOnlyNetwork: true, uninitialized: true }));
  await applySystemAddons();
  expect(await status()).toMatchObject({ nodes: all({ ready: true, uninitialized: false }), etcd: { quorum: true } });
  await eventually(async () => expect(await cluster.targetStates()).toEqual(['healthy', 'healthy', 'healthy']));
  expect(cluster.record.state['load-balancer/public'].dnsName).toMatch(/^127(\.\d+){3}$/);
});

test('Run Command checks its parameter and its instance, and a member refuses an old lease', async () => {
  const [member] = await cluster.instancesOf('control-plane-1');
  await expect(send(member, 'two words')).rejects.toMatchObject({ name: 'InvalidParameters' });
  await expect(send('i-0123456789abcdef0', 'fine')).rejects.toMatchObject({ name: 'InvalidInstanceId' });
  expect((await aws.ssm.describeInstanceInformation({})).InstanceInformationList).toHaveLength(5);
  await cluster.bucket.writeJson(keys.lease(cluster.record.id), { number: 2 });
  expect(await cluster.command('snapshot', {}, { lease: 1 })).toMatchObject({ error: { code: 'LeaseLost' } });
});

test('a blocked drain names the pod and its budget, unless it is forced', async () => {
  await faults({ kind: 'drain-blocked', group: 'default', pod: 'web/app-1', budget: 'web/app' });
  const args = { instanceIds: await cluster.instancesOf('default'), timeoutSeconds: 1, force: false };
  expect((await cluster.command('drain', args)).error).toMatchObject({
    code: 'DrainTimedOut',
    message: expect.stringMatching(/web\/app-1 .*budget web\/app /),
  });
  expect((await cluster.command('drain', { ...args, force: true })).result.drained).toHaveLength(2);
});

test('a drain that is under way ends when its lease is lost, and forces nothing', async () => {
  const instanceIds = await cluster.instancesOf('control-plane-2');
  await faults({ kind: 'drain-blocked', pod: 'web/app-1', budget: 'web/app' });
  const drain = cluster.command('drain', { instanceIds, timeoutSeconds: 3600, force: true }, { lease: 2 });
  await eventually(async () =>
    expect((await status()).nodes).toContainEqual(
      expect.objectContaining({ name: instanceIds[0], unschedulable: true }),
    ),
  );
  await cluster.bucket.writeJson(keys.lease(cluster.record.id), { number: 3 });
  expect(await drain).toMatchObject({ error: { code: 'LeaseLost' } });
});

test('a failing phase is reported, and a machine that never joins says what it waits for', async () => {
  await faults({ kind: 'phase-fails', group: 'default', phase: 'install', message: 'no space left' });
  await cluster.terminate('default');
  const [report] = await cluster.booted('default', 'failed');
  expect(report.error.message).toContain('no space left');

  await faults({ kind: 'never-joins', group: 'default' });
  await cluster.terminate('default');
  await eventually(async () =>
    expect((await cluster.booted('default', 'running'))[0].waitingFor).toMatch(/accept this node/),
  );
  await faults();
  await cluster.booted('default');
});

test('a worker that finds an expired token joins once a member has renewed it', async () => {
  const key = keys.join(cluster.record.id);
  const expired = { ...(await cluster.bucket.readJson(key)), expiresAt: new Date(0).toISOString() };
  await cluster.bucket.writeJson(key, expired);
  await cluster.terminate('default');
  await eventually(async () => expect(await cluster.instancesOf('default')).toHaveLength(2));
  await status();
  await cluster.booted('default');
  expect((await cluster.bucket.readJson(key)).token).not.toBe(expired.token);
});

test('a machine waits for a working route before it downloads anything', async () => {
  const { RouteTables } = await aws.ec2.describeRouteTables({});
  const routes = RouteTables.flatMap(({ RouteTableId, Routes }) =>
    Routes.filter((route) => route.NatGatewayId).map(() => ({ RouteTableId, DestinationCidrBlock: '0.0.0.0/0' })),
  );
  for (const route of routes) await aws.ec2.deleteRoute(route);
  await cluster.terminate('default');
  const InstanceId = await eventually(async () => {
    const [id] = await cluster.instancesOf('default');
    const { Output } = await aws.ec2.getConsoleOutput({ InstanceId: id });
    expect(Buffer.from(Output, 'base64').toString()).toContain('no working default route');
    return id;
  });
  expect(await cluster.reportOf(InstanceId)).toBeUndefined();
  await expect(send(InstanceId, 'fine')).rejects.toMatchObject({ name: 'InvalidInstanceId' });
  await cluster.converge();
  await cluster.booted('default');
});

test(
  'data is written, backed up and drilled, outlasts lost members, and is restored after lost volumes',
  async () => {
    setUp.useUp();
    await applySystemAddons();

    await step(
      'data is written and read back past every injected fault, and a new volume has the policy Delete',
      async () => {
        endpoint.setFaults([{ service: 'ssm' }]);
        expect(await write('early', '1')).toBe(true);
        expect(await read()).toEqual({ early: '1' });
        endpoint.setFaults([]);
        earlyVolume = await claimVolume();
        expect((await cluster.command('retained-volumes')).result).toEqual({
          volumeIds: [],
          deletableIds: [earlyVolume],
        });
      },
    );

    await step('a drill passes a backup and fails a damaged one', async () => {
      backupId = (await cluster.command('snapshot')).result.id;
      expect((await cluster.command('drill')).result).toMatchObject({ backupId, ok: true });
      const damaged = (await cluster.command('snapshot')).result.id;
      await cluster.bucket.write(keys.backup(damaged, 'snapshot.db.gz'), 'damaged');
      expect((await cluster.command('drill')).result).toMatchObject({ ok: false, error: { code: 'BackupDamaged' } });
    });

    await step(
      'a superseded member takes no write until the restore is taken back, unless its agent is older',
      async () => {
        const key = keys.settings(cluster.record.id);
        const settings = await cluster.bucket.readJson(key);
        await cluster.restoreFrom(backupId);
        await eventually(async () => expect(await read()).toBeUndefined());
        expect(await write('dropped', '0')).toBe(false);
        expect(await status()).toMatchObject({ generation: 1, apiReady: false, etcd: { quorum: true } });

        await faults({ kind: 'older-agent', group: 'control-plane-1' });
        expect(await status()).toMatchObject({ generation: 1, apiReady: true });
        await faults();
        expect(await status()).toMatchObject({ apiReady: false });

        await cluster.bucket.writeJson(key, settings);
        await eventually(async () => expect(await cluster.targetStates()).toEqual(['healthy', 'healthy', 'healthy']));
        await eventually(async () => expect(await read()).toEqual({ early: '1' }));
      },
    );

    await step(
      'an older agent names no deletable volume, and keeps no report of an older backup that fails its drill',
      async () => {
        const stored = () => cluster.bucket.readJson(keys.drill(cluster.record.id));
        const damaged = (await stored()).backupId;
        await cluster.command('snapshot');
        await cluster.command('drill');
        await faults({ kind: 'older-agent' });
        expect((await cluster.command('retained-volumes')).result).toEqual({ volumeIds: [] });
        expect((await cluster.command('drill', { backupId: damaged })).result.ok).toBe(false);
        expect((await stored()).ok).toBe(true);
        await faults();
        await cluster.command('drill', { backupId: damaged });
        expect(await stored()).toMatchObject({ backupId: damaged, ok: false });
      },
    );

    await step(
      "a blank member joins, and founds nothing, when the founder's record and every vote are gone",
      async () => {
        const { id } = cluster.record;
        await cluster.bucket.remove([keys.founder(id, 1), ...MEMBERS.map((member) => keys.vote(id, member))]);
        await loseVolumes('control-plane-1');
        await cluster.booted('control-plane-1');
        expect((await status()).etcd.members).toHaveLength(3);
        expect(await read()).toEqual({ early: '1' });
        expect(await cluster.bucket.readJson(keys.founder(id, 1))).toMatchObject({ stage: 'configured' });
      },
    );

    await step('the volumes bring back every write after all members are lost', async () => {
      await cluster.command('addons', { set: 'user', addons: [inline('after-the-backup')] });
      await write('late', '2');
      const retained = await claimVolume();
      await faults({ kind: 'retained-volumes', volumeIds: [retained] });
      const lost = await cluster.terminate(...MEMBERS);
      await allBooted(MEMBERS);
      expect(await read()).toEqual({ early: '1', late: '2' });
      expect((await cluster.command('retained-volumes')).result.volumeIds).toEqual([retained]);
      const { nodes } = await status();
      expect(nodes.filter(({ name }) => lost.includes(name)).map(({ ready }) => ready)).toEqual([false, false, false]);
      expect((await cluster.command('remove-nodes', { instanceIds: lost })).result.removed).toEqual(lost);
    });

    await step(
      'one member with a blank volume joins again; two stop, and only a restore brings them back',
      async () => {
        await loseVolumes('control-plane-3');
        await cluster.booted('control-plane-3');

        await loseVolumes('control-plane-2', 'control-plane-3');
        const [report] = await cluster.booted('control-plane-2', 'failed');
        expect(report.error.code).toBe('EtcdQuorumLost');
        expect(await status()).toMatchObject({ apiReady: false, etcd: { quorum: false } });
        await eventually(async () =>
          expect(await cluster.targetStates()).toEqual(['unhealthy', 'unhealthy', 'unhealthy']),
        );

        expect([await write('refused', '3'), await read()]).toEqual([false, undefined]);

        await cluster.restoreFrom(backupId);
        await cluster.terminate(...MEMBERS);
        await allBooted(MEMBERS);
        expect(await status()).toMatchObject({
          generation: 2,
          nodes: Array(5).fill(expect.objectContaining({ ready: true })),
        });
        expect((await cluster.command('addons', { set: 'user', addons: [] })).result.removed).toEqual([]);
        expect(await read()).toEqual({ early: '1' });
        expect((await cluster.command('retained-volumes')).result).toEqual({
          volumeIds: [],
          deletableIds: [earlyVolume],
        });
      },
    );
  },
  7 * 120_000,
);
