// Updating and rolling machines, which are modelled.
import { setTimeout as delay } from 'node:timers/promises';
import { readData, writeData } from '../../local-cloud/machines/modelled/data';
import { expectSettled, type Fleet, shared, startFleet, withWorkers } from '../support/fleet';
import { sharedSetUp, step } from '../support/story';
import { apply, clusterNow, groupOf, http, specOf, succeed, until } from '../support/workflows';

jest.setTimeout(600_000);

const NAME = 'rolled';
const blocked = (group) => [{ kind: 'drain-blocked', group, pod: 'shop/db-0', budget: 'shop/db' }];
const roll = (options = {}) => succeed(fleet, 'POST', `/clusters/${NAME}/roll`, options);

let fleet: Fleet;
/** The worker groups that were last applied. */
let groups;
const spec = (rest = {}) =>
  withWorkers(
    Object.entries(groups).map(([name, fields]) => ({ name, ...fields })),
    { timeouts: { drain: '5s' }, ...rest },
  );

const setUp = sharedSetUp(
  async () => {
    fleet = await startFleet();
    groups = { web: { min: 2, max: 4 }, jobs: {} };
    await apply(fleet, NAME, spec());
  },
  () => fleet?.stop(),
);
afterEach(() => fleet.machineFaults(NAME));

test('apply replaces only the group that changed, one machine at a time, each after its replacement', async () => {
  await setUp.unused();
  const [all, web] = [await fleet.ids(NAME), await fleet.ids(NAME, 'web')];
  const story = await fleet.watch(NAME);
  groups.web.labels = { tier: 'front' };
  await apply(fleet, NAME, spec());

  expect(shared(all, await fleet.ids(NAME))).toEqual(all.filter((id) => !web.includes(id)));
  expect((await story()).filter((line) => /^(standby|drain|terminate)/.test(line))).toEqual(
    web.flatMap((id) => [`standby ${id}`, `drain ${id}`, `terminate ${id}`]),
  );
  expect(await groupOf(fleet, NAME, 'web')).toMatchObject({ MinSize: 2, MaxSize: 4, DesiredCapacity: 2 });
  await expectSettled(fleet, NAME, spec());
});

test(
  'a blocked drain stops a roll, holds up no other group, and yields to apply --force',
  async () => {
    await step('a blocked drain names the pod and its budget, and keeps the machine', async () => {
      const [id] = await fleet.ids(NAME, 'jobs');
      await fleet.machineFaults(NAME, blocked('jobs'));
      const { status, error } = await fleet.tryRoll(NAME, { group: 'jobs' });
      expect(status).toBe('failed');
      expect(error.message).toMatch(/pod shop\/db-0 .*budget shop\/db /);
      expect((await fleet.instance(id)).State.Name).toBe('running');
      expect((await fleet.validation(NAME)).warnings).toContainEqual(
        expect.objectContaining({ kind: 'Roll', name: 'jobs' }),
      );
    });

    await step(
      "roll --node replaces that machine alone, and another group's blocked drain does not hold it up",
      async () => {
        const [before, [node]] = [await fleet.ids(NAME), await fleet.ids(NAME, 'web')];
        await fleet.machineFaults(NAME, blocked('jobs'));
        const run = await fleet.cli('roll', NAME, '--node', node, '--json');
        expect(run.json()).toMatchObject({ kind: 'roll', status: 'succeeded' });
        expect(shared(before, await fleet.ids(NAME))).toEqual(before.filter((id) => id !== node));
      },
    );

    await step('apply --force finishes what the blocked roll began, and replaces nothing else', async () => {
      const before = await fleet.machines(NAME);
      await fleet.machineFaults(NAME, blocked('jobs'));
      await succeed(fleet, 'PUT', `/clusters/${NAME}?force=true`, specOf(NAME, spec()));
      const kept = before.filter(({ state }) => state !== 'Standby').map(({ instanceId }) => instanceId);
      expect(kept).toHaveLength(before.length - 1);
      expect(await fleet.ids(NAME)).toEqual(kept.sort());
      await expectSettled(fleet, NAME, spec());
    });
  },
  3 * 600_000,
);

test('what is refused leaves the cluster, its machines and its stored spec as they were', async () => {
  const [before, ids] = [await clusterNow(fleet, NAME), await fleet.ids(NAME)];
  const put = async (rest) => (await http(fleet, 'PUT', `/clusters/${NAME}`, specOf(NAME, spec(rest)))).body;
  expect((await put({ network: { podCidr: '172.16.0.0/12' } })).errors[0].path).toBe('spec.network.podCidr');
  expect((await put({ kubernetesVersion: '1.33' })).errors[0].message).toMatch(/cannot downgrade/);
  expect((await put({ kubernetesVersion: '1.36' })).errors).toContainEqual(
    expect.objectContaining({ message: expect.stringMatching(/cannot skip a minor version/) }),
  );
  expect((await http(fleet, 'POST', `/clusters/${NAME}/roll`, { group: 'none' })).status).toBe(400);
  expect((await fleet.tryRoll(NAME, { node: 'i-0123456789abcdef0' })).error.code).toBe('NoSuchNode');
  const { error } = await fleet.tryApply(NAME, spec({ tags: { a: 'b' }, controlPlane: { instanceType: 't3.nano' } }));
  expect(error).toMatchObject({ code: 'PreflightFailed', message: expect.stringContaining('t3.nano') });

  const after = await clusterNow(fleet, NAME);
  expect(after).toEqual({ ...before, health: after.health });
  expect(after.health).toMatchObject({ state: before.health.state, lastFailure: { error: { code: error.code } } });
  expect(await fleet.ids(NAME)).toEqual(ids);
});

test('roll --group control-plane takes a snapshot, and replaces the only member', async () => {
  const [before, [member]] = [await fleet.ids(NAME), await fleet.ids(NAME, 'control-plane')];
  const story = await fleet.watch(NAME);
  await roll({ group: 'control-plane' });
  expect((await story()).slice(0, 2)).toEqual(['snapshot', `terminate ${member}`]);
  expect(shared(before, await fleet.ids(NAME))).toEqual(before.filter((id) => id !== member));
  await expectSettled(fleet, NAME, spec());
});

test('a roll takes three members one at a time, and loses no write', async () => {
  const { clusterId } = await apply(fleet, 'three', withWorkers([], { controlPlane: { count: 3 } }));
  const old = (await Promise.all([1, 2, 3].map((number) => fleet.ids('three', `control-plane-${number}`)))).flat();
  const story = await fleet.watch('three');

  const acknowledged = {};
  const refused = [];
  let rolling = true;
  async function keepWriting() {
    for (let count = 0; rolling; count++) {
      const key = `write-${count}`;
      if (await writeData(fleet.aws.ssm, clusterId, key, 'kept')) acknowledged[key] = 'kept';
      else refused.push(key);
      await delay(200);
    }
  }
  const rolled = succeed(fleet, 'POST', '/clusters/three/roll', { group: 'control-plane' }).finally(() => {
    rolling = false;
  });
  await Promise.all([rolled, keepWriting()]);

  expect(old).toHaveLength(3);
  expect(shared(old, await fleet.ids('three'))).toEqual([]);
  expect((await story()).filter((line) => /^(snapshot|drain|terminate)/.test(line))).toEqual([
    'snapshot',
    ...old.flatMap((id) => [`drain ${id}`, `terminate ${id}`]),
  ]);
  // With two members away at once there would have been no majority to take a write.
  expect(refused).toEqual([]);
  expect(Object.keys(acknowledged).length).toBeGreaterThan(3);
  expect(await readData(fleet.aws.ssm, clusterId)).toEqual(acknowledged);
});

test('a group is added, and a removed one is drained first; a desired size within bounds is left alone', async () => {
  setUp.useUp();
  await fleet.resize(NAME, 'web', { DesiredCapacity: 3 });
  const [job] = await fleet.ids(NAME, 'jobs');
  await until(async () => (await fleet.ids(NAME, 'web')).length === 3);
  const web = await fleet.ids(NAME, 'web');
  const story = await fleet.watch(NAME);
  groups = { web: { ...groups.web, min: 1, max: 5 }, extra: {} };
  await apply(fleet, NAME, spec());

  expect((await story()).slice(0, 2)).toEqual([`drain ${job}`, 'delete group']);
  expect(await groupOf(fleet, NAME, 'jobs')).toBeUndefined();
  expect(await fleet.ids(NAME, 'extra')).toHaveLength(1);
  expect(await groupOf(fleet, NAME, 'web')).toMatchObject({ MinSize: 1, MaxSize: 5, DesiredCapacity: 3 });
  expect(await fleet.ids(NAME, 'web')).toEqual(web);
  await expectSettled(fleet, NAME, spec());
});
