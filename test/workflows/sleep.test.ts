// Stopping and starting, by hand and by the clock, on modelled machines.
import { readData, writeData } from '../../local-cloud/machines/modelled/data';
import { expectSettled, type Fleet, startFleet } from '../support/fleet';
import { step } from '../support/story';
import {
  accountOf,
  clusterNow,
  ended,
  expectAccount,
  groupOf,
  http,
  purge,
  specOf,
  succeed,
  until,
} from '../support/workflows';

jest.setTimeout(900_000);

let fleet: Fleet;
beforeAll(async () => {
  fleet = await startFleet({ timeScale: 10 });
});
afterAll(() => fleet?.stop());

const SPEC = {
  workers: [{ name: 'default', min: 1, max: 3 }],
  lifecycle: { drift: 'repair', deletionProtection: true },
};
const put = (spec, labels?) => succeed(fleet, 'PUT', '/clusters/night', { metadata: { name: 'night', labels }, spec });
const gateways = async () =>
  (await fleet.aws.ec2.describeNatGateways({})).NatGateways.filter(({ State }) => State !== 'deleted');
const addressesOf = (list) => list.map(({ NatGatewayAddresses }) => NatGatewayAddresses[0].PublicIp);
const hoursAgo = (hours) => new Date(Date.now() - hours * 3_600_000);
const dailyAt = (time) => `${time.getUTCMinutes()} ${time.getUTCHours()} * * *`;

/** Gives the operation that a sweep starts, if it starts one. */
async function swept() {
  const [before] = await fleet.operations('night');
  const { invalid } = await fleet.sweep();
  const [after] = await fleet.operations('night');
  expect(invalid).toEqual([]);
  return after.id === before.id ? undefined : ended(fleet, after);
}

test('a cluster sleeps and wakes with its data, addresses and sizes, by hand and by the clock, and is deleted asleep', async () => {
  const empty = await accountOf(fleet);
  await put(SPEC);
  const { id, endpoint } = await clusterNow(fleet, 'night');
  const addresses = addressesOf(await gateways());
  await fleet.resize('night', 'default', { DesiredCapacity: 2 });
  await until(async () => (await fleet.validation('night')).nodes.length === 3);
  await writeData(fleet.aws.ssm, id, 'evening', 'written');

  await step('the plan gives the cost asleep, and under a schedule', async () => {
    const plain = await fleet.plan('other', {});
    const office = await fleet.plan('other', { schedule: { stop: '0 20 * * 1-5', start: '0 7 * * 1-5' } });
    expect([plain.monthlyCostUsd, plain.monthlyCostAsleepUsd]).toEqual([162.23, 25.33]);
    expect(office.monthlyCostUsd).toBeCloseTo(25.33 + (65 / 168) * (162.23 - 25.33), 0);
  });

  await step('a stop needs a yes, and ends every machine and gateway', async () => {
    expect((await fleet.cli('stop', 'night')).stderr).toContain('Add --yes');
    expect((await fleet.cli('start', 'night')).stderr).toContain('night is not stopped');
    expect((await fleet.cli('stop', 'night', '--yes', '--json')).json()).toMatchObject({
      kind: 'stop',
      status: 'succeeded',
    });
    expect([await gateways(), (await http(fleet, 'GET', '/clusters/night/machines')).body.items]).toEqual([[], []]);
    const health = { state: 'stopped', next: 'slipway start night', newestBackupAt: expect.any(String) };
    expect(await clusterNow(fleet, 'night')).toMatchObject({
      phase: 'stopped',
      endpoint,
      health,
      pending: [],
      cost: { monthlyUsd: 25.33 },
    });
  });

  await step('asleep it raises no alarm and is not repaired, and requests say to start it', async () => {
    expect(await fleet.validation('night')).toMatchObject({
      valid: false,
      phase: 'stopped',
      failures: [{ kind: 'Stopped' }],
    });
    expect(await swept()).toBeUndefined();
    const refusals = [
      await http(fleet, 'PUT', '/clusters/night', specOf('night', SPEC)),
      ...(await Promise.all(
        ['roll', 'drill', 'backups'].map((verb) => http(fleet, 'POST', `/clusters/night/${verb}`)),
      )),
    ];
    for (const { body } of refusals)
      expect(body).toMatchObject({ code: 'ClusterStopped', detail: expect.stringContaining('slipway start night') });
    expect((await fleet.plan('night', SPEC)).problems).toMatchObject([
      { message: expect.stringContaining('slipway start') },
    ]);
  });

  const scheduled = { ...SPEC, schedule: { stop: dailyAt(hoursAgo(1)), start: dailyAt(hoursAgo(2)) } };
  await step('labels and a schedule are only stored, also while it sleeps', async () => {
    const from = fleet.calls().length;
    expect((await put(scheduled, { env: 'dev' })).steps).toHaveLength(1);
    const services = fleet
      .calls()
      .slice(from)
      .flatMap(({ caller, service }) => (caller === 'Slipway-apply' ? service : []));
    expect(services.filter((service) => ['ec2', 'autoscaling', 'iam', 'ssm'].includes(service))).toEqual([]);
    expect((await fleet.cli('list', '-l', 'env=dev')).stdout).toMatch(/night +stopped .* env=dev/);
    expect((await fleet.cli('list', '-l', 'env=prod', '--json')).json()).toEqual([]);
    expect((await fleet.cli('get', 'night', '--spec')).stdout).toContain('env: dev');
  });

  await step('a start by hand brings all back, and stands against the last trigger', async () => {
    expect((await fleet.cli('start', 'night', '--json')).json()).toMatchObject({ kind: 'start', status: 'succeeded' });
    expect(await readData(fleet.aws.ssm, id)).toEqual({ evening: 'written' });
    expect(await groupOf(fleet, 'night', 'default')).toMatchObject({ MinSize: 1, DesiredCapacity: 2, MaxSize: 3 });
    expect([addressesOf(await gateways()), (await clusterNow(fleet, 'night')).endpoint]).toEqual([addresses, endpoint]);
    await expectSettled(fleet, 'night', scheduled);
    expect(await swept()).toBeUndefined();
  });

  await step('of the triggers that were missed, the last is caught up, once', async () => {
    await fleet.setInRecord('night', 'scheduledUpTo', hoursAgo(50).toISOString());
    expect((await clusterNow(fleet, 'night')).risks).toContainEqual(
      expect.objectContaining({ summary: 'stop-overdue' }),
    );
    expect(await swept()).toMatchObject({
      kind: 'stop',
      status: 'succeeded',
      reason: expect.stringContaining('schedule'),
    });
    expect(await swept()).toBeUndefined();
    await fleet.setInRecord('night', 'spec.schedule', { start: dailyAt(hoursAgo(0.5)), timeZone: 'UTC' });
    expect(await swept()).toMatchObject({ kind: 'start', status: 'succeeded' });
  });

  await step('a delete while it sleeps removes the volumes that may go, and keeps the last backup', async () => {
    const Tags = [{ Key: `kubernetes.io/cluster/${id}`, Value: 'owned' }];
    await fleet.aws.ec2.createVolume({
      AvailabilityZone: 'us-east-1a',
      Size: 1,
      TagSpecifications: [{ ResourceType: 'volume', Tags }],
    });
    const { notes } = await succeed(fleet, 'POST', '/clusters/night/stop');
    const { spec } = await clusterNow(fleet, 'night');
    await put({ ...spec, lifecycle: { ...spec.lifecycle, deletionProtection: false } });
    await succeed(fleet, 'DELETE', '/clusters/night');
    expect((await fleet.aws.ec2.describeVolumes({})).Volumes).toEqual([]);
    expect(notes).toContain(
      `The last backup is ${(await http(fleet, 'GET', '/clusters/night/backups')).body.items[0].id}.`,
    );
    await purge(fleet, 'night');
    await expectAccount(fleet, empty);
  });
});
