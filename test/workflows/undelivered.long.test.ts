// Members whose SSM Agent is dead. Systems Manager takes their commands, and calls them in progress for a day.
import { keys } from '../../lib/protocol/layout';
import { type Fleet, startFleet, withWorkers } from '../support/fleet';
import { apply, clusterNow, ended, http, start, succeed, until } from '../support/workflows';

jest.setTimeout(400_000);

let fleet: Fleet;

beforeAll(async () => {
  fleet = await startFleet({ timeScale: 20 });
});
afterAll(() => fleet?.stop());

const dead = (instanceIds: string[]) =>
  instanceIds.map((instanceId) => ({ kind: 'ssm-agent-dead', instanceId }) as const);
const older = (instanceIds: string[]) =>
  instanceIds.map((instanceId) => ({ kind: 'older-agent', instanceId }) as const);
const agents = [
  ['current', () => []],
  ['older', older],
] as const;

const resultsOf = async (clusterId: string, prefix: string) =>
  Promise.all((await fleet.list(keys.commandResult(clusterId, prefix).replace('.json', ''))).map(fleet.read));

async function create(name: string, count: number) {
  await apply(fleet, name, withWorkers([{ name: 'default' }], { controlPlane: { count } }));
  return { id: (await clusterNow(fleet, name)).id, members: await fleet.ids(name, 'control-plane') };
}

/** The result that the agent stores once its SSM Agent is back. */
const lateResult = (clusterId: string, commandId: string) =>
  until(() => fleet.read(keys.commandResult(clusterId, commandId)), 30);

test.concurrent.each(agents)(
  'with the %s agent, a roll goes on through the one member that can be reached, and nothing runs late',
  async (name, agent) => {
    const { id, members } = await create(name, 3);
    // The member that reported last is asked first.
    const statuses = await Promise.all([1, 2, 3].map((n) => fleet.read(keys.status(id, `control-plane-${n}`))));
    const deaf = statuses
      .sort((a, b) => b.takenAt.localeCompare(a.takenAt))
      .slice(0, 2)
      .map(({ instanceId }) => instanceId);
    const [worker] = await fleet.ids(name, 'default');
    await fleet.machineFaults(name, [...agent(members), ...dead(deaf)]);

    const roll = await start(fleet, 'POST', `/clusters/${name}/roll`, { group: 'default' });
    expect(await ended(fleet, roll, 90)).toMatchObject({ status: 'succeeded' });
    expect(await fleet.ids(name, 'default')).not.toContain(worker);
    const requests = fleet
      .calls()
      .filter(({ action, params }) => action === 'PutObject' && params.Key.includes(`commands/${roll.id}`));

    await fleet.machineFaults(name, agent(members));
    const results = await until(async () => {
      const all = await resultsOf(id, roll.id);
      return all.length === new Set(requests.map(({ params }) => params.Key)).size && all;
    }, 30);
    const late = results.filter(({ instanceId }) => deaf.includes(instanceId));
    expect(new Set(late.map(({ error }) => error?.code))).toEqual(new Set(['CommandNotFound']));
    // Each is tried once, and not again for every command.
    expect(late.length).toBeLessThanOrEqual(deaf.length);
  },
);

test.concurrent.each(agents)(
  'with the %s agent, a long drain is not taken for an undelivered one',
  async (kind, agent) => {
    const name = `slow-${kind}`;
    const { id, members } = await create(name, 1);
    const [instanceId] = await fleet.ids(name, 'default');
    const blocked = { kind: 'drain-blocked', instanceId, pod: 'shop/db-0', budget: 'shop/db' } as const;
    await fleet.machineFaults(name, [...agent(members), blocked]);
    const roll = await fleet.tryRoll(name, { group: 'default' });
    expect(roll.error.code).toBe('DrainTimedOut');
    expect(await resultsOf(id, `${roll.id}-drain`)).toHaveLength(1);
  },
);

test.concurrent('an operation that reaches no member fails, naming the SSM Agent, and works once it is back', async () => {
  const { members } = await create('deaf', 1);
  await fleet.machineFaults('deaf', dead(members));
  const { error } = await ended(fleet, await start(fleet, 'POST', '/clusters/deaf/drill', {}), 120);
  expect(error).toMatchObject({
    code: 'CommandUndelivered',
    message: expect.stringContaining(`SSM Agent on ${members[0]}`),
  });
  await fleet.machineFaults('deaf');
  await succeed(fleet, 'POST', '/clusters/deaf/drill', {});
});

test.concurrent('a backup that is not delivered fails, naming the SSM Agent, and is not taken later', async () => {
  const { id, members } = await create('unsaved', 1);
  await fleet.machineFaults('unsaved', [...older(members), ...dead(members)]);
  const asked = await start(fleet, 'POST', '/clusters/unsaved/backups');
  const errorNow = async () => (await http(fleet, 'GET', `/clusters/unsaved/commands/${asked.id}`)).body.error;
  const undelivered = { code: 'CommandUndelivered', message: expect.stringContaining('SSM Agent') };
  expect(await until(errorNow, 100)).toMatchObject(undelivered);

  await fleet.machineFaults('unsaved', older(members));
  expect((await lateResult(id, asked.id.split('-i-')[0])).status).toBe('failed');
  expect(await errorNow()).toMatchObject(undelivered);
});
