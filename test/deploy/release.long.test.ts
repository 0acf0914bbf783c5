// Today's code is deployed over a stack of the first release, whose clusters are at rest, half made and half changed.
// Their machines are modelled, and answer as that release's agent does.

import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { localDown, localDropEvents, localFaults, requireLocalState } from '../../local-cloud';
import { clientsOf } from '../../local-cloud/endpoint/clients';
import { setMachineFaults } from '../../local-cloud/machines/faults';
import { readData, writeData } from '../../local-cloud/machines/modelled/data';
import { beyond } from '../support/account';
import { runCli } from '../support/cloud';
import { hasRelease, installRelease, RELEASE } from '../support/release';
import { step } from '../support/story';
import * as user from '../support/workflows';

const { clusterNow, ended, http, operationNow, start, succeed, until } = user;

jest.setTimeout(900_000);

const OLDER_AGENT = { kind: 'older-agent' } as const;

let home;
let cloud;
let aws;
let emptyAccount;
let oldCli;
let keyed;
const running = {};
const machines = {};
const backups = {};

const specOf = (name) => user.specOf(name, { ...user.SMALL, workers: [{ name, min: 1, max: 1 }] });
const apply = (name) => succeed(cloud, 'PUT', `/clusters/${name}`, specOf(name));
const applyWithKey = () => http(cloud, 'PUT', '/clusters/flags', specOf('flags'), { 'idempotency-key': 'once' });
const keysOf = async (name) => {
  const { id } = await clusterNow(cloud, name);
  return Object.keys(await until(() => readData(aws.ssm, id), 60)).sort();
};
const machinesOf = async (name) =>
  (await http(cloud, 'GET', `/clusters/${name}/machines`)).body.items.map(({ instanceId }) => instanceId).sort();

function fileOf(name) {
  const file = join(home, `${name}.json`);
  writeFileSync(file, JSON.stringify(specOf(name)));
  return file;
}

/** A cluster with a backup, and a write on either side of it. */
async function makeUsed(name) {
  await apply(name);
  const { id } = await clusterNow(cloud, name);
  await writeData(aws.ssm, id, 'before', 'written');
  const asked = await start(cloud, 'POST', `/clusters/${name}/backups`);
  backups[name] = await until(
    async () => (await http(cloud, 'GET', `/clusters/${name}/commands/${asked.id}`)).body.backup?.id,
  );
  await writeData(aws.ssm, id, 'after', 'written');
  machines[name] = await machinesOf(name);
}

const waitsIn = (operation, stage, words) =>
  until(async () =>
    (await operationNow(cloud, operation)).steps.some(
      ({ name, waitingFor }) => name === stage && words.test(waitingFor),
    ),
  );

async function useRelease() {
  const env = { SLIPWAY_HOME: home, SLIPWAY_TARGET: 'local', CDK_HOME: join(home, 'cdk') };
  const program = await installRelease(home);
  oldCli = (...args) => runCli(args, env, home, program);
  const up = await oldCli('local', 'up', '--machines', 'modelled', '--time-scale', '3');
  if (up.status !== 0) throw new Error(up.stderr);
  cloud = { ...requireLocalState(home), cli: (...args) => runCli(args, env, home) };
  aws = clientsOf(cloud.awsEndpoint, cloud.region);
  await localDropEvents([{ source: ['aws.events'] }], home);
  const blocked = { kind: 'drain-blocked', group: 'rolling', pod: 'shop/db-0', budget: 'shop/db' } as const;
  await setMachineFaults(aws.ssm, [OLDER_AGENT, blocked]);
  emptyAccount = await user.accountOf(cloud);
  await Promise.all(['ready', 'rolling', 'armed', 'gone', 'flags', 'rotated'].map(makeUsed));
  keyed = await ended(cloud, (await applyWithKey()).body);

  const throttled = { service: 'autoscaling', action: 'CreateAutoScalingGroup', error: 'Throttling', status: 400 };
  const noTemplate = { service: 'ec2', action: 'CreateLaunchTemplateVersion', caller: 'Slipway-restore' };
  await localFaults([throttled, noTemplate], home);
  await succeed(cloud, 'DELETE', '/clusters/gone');
  const restore = await start(cloud, 'POST', '/clusters/armed/restore', { backup: backups.armed });
  await waitsIn(restore, 'Instance groups', /AWS/);
  await http(cloud, 'POST', '/clusters/armed/cancel');
  running.roll = await start(cloud, 'POST', '/clusters/rolling/roll', {});
  running.create = await start(cloud, 'PUT', '/clusters/half', specOf('half'));
  await waitsIn(running.roll, 'Roll workers', /to leave/);
  await waitsIn(running.create, 'Instance groups', /AWS/);
}

(hasRelease ? describe : describe.skip)(`deployed over ${RELEASE} (skipped where the history lacks it)`, () => {
  beforeAll(async () => {
    home = mkdtempSync(join(tmpdir(), 'slipway-test-'));
    await useRelease();
    expect(await cloud.cli('deploy', '--yes')).toMatchObject({ status: 0 });
    for (const operation of Object.values(running))
      expect((await operationNow(cloud, operation)).status).toBe('running');
    await localFaults([], home);
    await setMachineFaults(aws.ssm, [OLDER_AGENT]);
  });
  // Purges leave nothing of what either release made.
  afterAll(async () => {
    await Promise.all(Object.values(running).map((operation) => ended(cloud, operation)));
    const { items } = (await http(cloud, 'GET', '/clusters')).body;
    await Promise.all([...items.map(({ name }) => name), 'gone'].map((name) => user.purge(cloud, name)));
    // The deploy has bootstrapped the CDK, added roles of the stack's own, and given its roles further policies.
    const ofTheDeploy =
      /cdk-hnb659fds|:role\/Slipway-(Cleanup|Rollout|Stop)\w*Role|:policy\/Slipway-\w+RoleOverflowPolicy/;
    const added = Object.values(beyond(await user.accountOf(cloud), emptyAccount)).flat();
    expect(added.filter((item) => !ofTheDeploy.test(JSON.stringify(item)))).toEqual([]);
  });
  afterAll(async () => {
    await localDown(home);
    if (!process.env.SLIPWAY_KEEP_TEST_HOMES) rmSync(home, { recursive: true, force: true });
  });

  test('a running create goes on', async () => {
    expect(await ended(cloud, running.create)).toMatchObject({ status: 'succeeded' });
    expect((await clusterNow(cloud, 'half')).phase).toBe('ready');
  });

  test('a half-done roll goes on, and replaces each machine once', async () => {
    expect(await ended(cloud, running.roll)).toMatchObject({ status: 'succeeded' });
    const Filters = [{ Name: 'tag:slipway:cluster-name', Values: ['rolling'] }];
    const ever = (await aws.ec2.describeInstances({ Filters })).Reservations.flatMap(({ Instances }) => Instances);
    expect(ever).toHaveLength(2 * machines.rolling.length);
    expect(await machinesOf('rolling')).toEqual(expect.not.arrayContaining(machines.rolling));
    expect(await keysOf('rolling')).toEqual(['after', 'before']);
  });

  test('a ready cluster is valid, plans no change, loses no machine to an apply, and restores its backup', async () => {
    expect((await cloud.cli('validate', 'ready', '--json')).json().failures).toEqual([]);
    const plan = await cloud.cli('plan', '-f', fileOf('ready'), '--detailed-exitcode');
    expect(plan).toMatchObject({ status: 0, stdout: expect.stringContaining('No changes.') });
    for (const command of [
      ['plan', '-f', fileOf('ready')],
      ['apply', '-f', fileOf('ready')],
      ['validate', 'ready'],
      ['get', 'ready'],
      ['list'],
    ]) {
      expect({ command, ...(await oldCli(...command)) }).toMatchObject({ command, status: 0 });
    }
    expect(await machinesOf('ready')).toEqual(machines.ready);
    const { id } = await clusterNow(cloud, 'ready');
    const role = await aws.iam.getRolePolicy({ RoleName: `${id}-control-plane`, PolicyName: 'slipway' });
    expect(role.PolicyDocument).toContain('CopyVolumes');

    expect(await oldCli('restore', 'ready', '--backup', backups.ready, '--yes')).toMatchObject({ status: 0 });
    expect(await keysOf('ready')).toEqual(['before']);
  });

  test('on its agent, a defrag is refused, with the way to a newer agent', async () => {
    const { status, body } = await http(cloud, 'POST', '/clusters/ready/defrag');
    expect([status, JSON.stringify(body)]).toEqual([409, expect.stringMatching(/AgentTooOld.*--update-image/)]);
  });

  test('its keys are rotated only once it has a newer agent, and its backup still restores', async () => {
    const refused = await http(cloud, 'POST', '/clusters/rotated/rotate', { keys: ['all'] });
    expect(refused.body).toMatchObject({ status: 409, code: 'AgentTooOld' });
    const { notes } = await succeed(cloud, 'POST', '/clusters/rotated/roll', { updateImage: true });
    expect(notes.join()).toContain('each new node must prove its name');
    await succeed(cloud, 'POST', '/clusters/rotated/rotate', { keys: ['ca', 'secrets', 'user-ca'] });
    await succeed(cloud, 'POST', '/clusters/rotated/rotate', { complete: true });
    const connection = async () => (await http(cloud, 'GET', '/clusters/rotated/connection')).body;
    const before = await connection();
    await succeed(cloud, 'POST', '/clusters/rotated/restore', { backup: backups.rotated });
    expect([await keysOf('rotated'), await connection()]).toEqual([['before'], before]);
    expect((await http(cloud, 'POST', '/clusters/rotated/plan', specOf('rotated'))).body).toMatchObject({
      hasChanges: false,
    });
  });

  test('a request that is repeated with its Idempotency-Key still gives its first operation', async () => {
    expect((await applyWithKey()).body.id).toBe(keyed.id);
  });

  test("on its agent, the API server's flags replace the member, and the scheduler's wait for a newer agent", async () => {
    const { metadata, spec } = specOf('flags');
    const api = { extraArgs: { 'event-ttl': '2h' } };
    const asked = { metadata, spec: { ...spec, api, controlPlane: { scheduler: { extraArgs: { v: '2' } } } } };
    expect((await http(cloud, 'POST', '/clusters/flags/plan', asked)).body).toMatchObject({
      machines: [{ group: 'control-plane-1', action: 'replace', reason: 'a change of api.extraArgs' }],
      notes: expect.arrayContaining([
        expect.stringMatching(/scheduler.extraArgs, which is NOT in force.*--update-image/),
      ]),
    });
    await succeed(cloud, 'PUT', '/clusters/flags', asked);
    expect((await clusterNow(cloud, 'flags')).phase).toBe('degraded');
    expect((await http(cloud, 'POST', '/clusters/flags/plan', asked)).body).toMatchObject({ hasChanges: false });
    expect((await machinesOf('flags')).filter((id) => machines.flags.includes(id))).toHaveLength(1);
  });

  test(
    'an apply undoes a cancelled restore, and a sweep then spares the backup of a deleted cluster',
    async () => {
      await step(
        'a restore that was cancelled under serving members is undone, and the next apply drops no write',
        async () => {
          expect((await clusterNow(cloud, 'armed')).pending).toMatchObject([{ name: 'restore' }]);
          await apply('armed');
          expect([await machinesOf('armed'), await keysOf('armed')]).toEqual([machines.armed, ['after', 'before']]);
        },
      );

      await step("a deleted cluster's backup outlasts a sweep, and starts a new cluster", async () => {
        expect((await cloud.cli('sweep')).stderr).not.toContain('failed');
        const create = await oldCli('create', '-f', fileOf('again'), '--from-backup', backups.gone);
        expect(create).toMatchObject({ status: 0 });
        expect(await keysOf('again')).toEqual(['before']);
      });
    },
    2 * 900_000,
  );
});
