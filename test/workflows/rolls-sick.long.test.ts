// `roll --node` on the sick machine itself, on modelled machines.
import { expectSettled, type Fleet, shared, startFleet, withWorkers } from '../support/fleet';
import { editStatus, hang, hangs } from '../support/sickness';
import { step } from '../support/story';
import { apply, clusterNow, until } from '../support/workflows';

jest.setTimeout(900_000);

let fleet: Fleet;
beforeAll(async () => {
  fleet = await startFleet({ timeScale: 10 });
});
afterAll(() => fleet?.stop());

const specOf = (count: number, min = 1) =>
  withWorkers([{ name: 'default', min }], { controlPlane: { count }, timeouts: { bootstrap: '10m' } });
const memberOf = async (name, number = 1) => (await fleet.ids(name, `control-plane-${number}`))[0];

async function expectOnlyReplaced(name: string, node: string) {
  const before = await fleet.ids(name);
  const roll = await fleet.tryRoll(name, { node });
  expect(roll.error).toBeUndefined();
  const after = await fleet.ids(name);
  expect([shared(before, after), after.length]).toEqual([before.filter((id) => id !== node), before.length]);
  return roll;
}

/** Its replacement boots as far as registering its node, and stops there. */
async function neverBoots(name: string, number: number) {
  const [old, group] = [await memberOf(name, number), `control-plane-${number}`];
  await fleet.machineFaults(name, [{ kind: 'never-joins', group }]);
  await fleet.aws.ec2.terminateInstances({ InstanceIds: [old] });
  const instanceId = await until(
    async () =>
      (await fleet.machines(name, group)).find((each) => each.instanceId !== old && each.state === 'InService')
        ?.instanceId,
  );
  await fleet.machineFaults(name, [{ kind: 'never-joins', instanceId }]);
  return instanceId;
}

const deaf = (instanceId: string) => ({ kind: 'ssm-agent-dead', instanceId }) as const;
const schedulerExits = (instanceId: string) =>
  ({ kind: 'component-exits', component: 'kube-scheduler', instanceId }) as const;

test('one of three members is replaced, however it is sick, but never at the cost of the quorum', async () => {
  const name = 'three';
  await apply(fleet, name, specOf(3));

  await step('its kubelet has hung, which no status shows yet', async () => {
    const node = await memberOf(name);
    await fleet.machineFaults(name, hangs([node]));
    await expectOnlyReplaced(name, node);
  });

  await step('it says that its API server is down, and its SSM Agent is dead', async () => {
    const node = await memberOf(name, 2);
    await hang(fleet, name, [node]);
    await fleet.machineFaults(name, [...hangs([node]), deaf(node)]);
    await editStatus(fleet, name, 'control-plane-2', { apiReady: false, nodes: undefined });
    const refused = await fleet.tryRoll(name, { node: await memberOf(name, 3) });
    expect(refused.error).toMatchObject({
      code: 'ControlPlaneUnhealthy',
      message: expect.stringContaining('control-plane-2'),
    });
    await expectOnlyReplaced(name, node);
  });

  await step("its scheduler keeps exiting, and so does another member's", async () => {
    const sick = [await memberOf(name), await memberOf(name, 3)];
    await fleet.machineFaults(name, sick.map(schedulerExits));
    await until(
      async () => (await fleet.validation(name)).failures.filter(({ kind }) => kind === 'ControlPlane').length === 2,
    );
    expect((await expectOnlyReplaced(name, sick[0])).notes.join()).toContain(
      'degraded: kube-scheduler on control-plane-3',
    );
    await expectOnlyReplaced(name, sick[1]);
  });

  await step('its boot never ends', async () => expectOnlyReplaced(name, await neverBoots(name, 3)));
  await expectSettled(fleet, name, specOf(3));
});

test('two members whose kubelets hang do not block the replacement of each other', async () => {
  const name = 'pair';
  await apply(fleet, name, specOf(3));
  const sick = [await memberOf(name, 3), await memberOf(name, 1)];
  await hang(fleet, name, sick);
  expect((await expectOnlyReplaced(name, sick[0])).notes.join()).toContain(`degraded: node ${sick[1]}`);
  await expectOnlyReplaced(name, sick[1]);
  await expectSettled(fleet, name, specOf(3));
});

test('an only member is replaced, however it is sick', async () => {
  const name = 'one';
  await apply(fleet, name, specOf(1));

  await step('its kubelet has hung', async () => {
    const node = await memberOf(name);
    await fleet.machineFaults(name, hangs([node]));
    expect((await expectOnlyReplaced(name, node)).notes.join()).toContain('The snapshot before the roll is');
  });

  await step('its SSM Agent is dead', async () => {
    const node = await memberOf(name);
    await fleet.machineFaults(name, [deaf(node)]);
    expect((await expectOnlyReplaced(name, node)).notes.join()).toContain('does not answer');
  });

  await step('its scheduler keeps exiting', async () => {
    const node = await memberOf(name);
    await fleet.machineFaults(name, [schedulerExits(node)]);
    await expectOnlyReplaced(name, node);
  });

  await step('its boot never ends', async () => expectOnlyReplaced(name, await neverBoots(name, 1)));
  await expectSettled(fleet, name, specOf(1));
});

test('sick workers are replaced one by one', async () => {
  const name = 'workers';
  await apply(fleet, name, specOf(1, 2));
  const sick = await fleet.ids(name, 'default');
  await hang(fleet, name, sick);
  await expectOnlyReplaced(name, sick[0]);
  expect((await clusterNow(fleet, name)).phase).toBe('degraded');
  await expectOnlyReplaced(name, sick[1]);

  await step('also one that no status shows to be sick yet', async () => {
    const [node] = await fleet.ids(name, 'default');
    await fleet.machineFaults(name, hangs([node]));
    await expectOnlyReplaced(name, node);
  });
  await expectSettled(fleet, name, specOf(1, 2));
});
