// Rolls of three members, upgrades, and long rolls. The clusters run side by side, on modelled machines.
import { INVOCATIONS_PER_EXECUTION } from '../../lib/operations/lifecycle/continue';
import { operationKey } from '../../lib/store/table/schema';
import { expectSettled, type Fleet, shared, startFleet, withWorkers } from '../support/fleet';
import { apply, ended, groupOf, http, operationNow, specOf, start, succeed, until } from '../support/workflows';

jest.setTimeout(1_800_000);

/** Step Functions fails an execution at this many events. */
const HISTORY_LIMIT = 25_000;

let fleet: Fleet;

const roll = (name, options = {}) => succeed(fleet, 'POST', `/clusters/${name}/roll`, options);
const blocked = (instanceId) => [{ kind: 'drain-blocked', instanceId, pod: 'shop/db-0', budget: 'shop/db' }];
const only = (lines, ...words) => lines.filter((line) => words.includes(line.split(' ')[0]));

async function versionsOf(name) {
  const { nodes } = await fleet.validation(name);
  return [...new Set(nodes.map(({ role, version }) => `${role} v${version}`))].sort();
}

beforeAll(async () => {
  fleet = await startFleet();
});
afterAll(() => fleet?.stop());

describe('side by side', () => {
  test.concurrent('one member grows to three; roll takes them in turn, and resumes where it was cancelled', async () => {
    const network = { zones: ['us-east-1a', 'us-east-1b', 'us-east-1c'] };
    await apply(fleet, 'three', withWorkers([{ name: 'default' }], { network }));
    const small = await fleet.ids('three');
    const spec = withWorkers([{ name: 'default' }], { network, controlPlane: { count: 3 } });
    await apply(fleet, 'three', spec);
    expect(shared(small, await fleet.ids('three'))).toEqual(small);

    const groups = ['control-plane-1', 'control-plane-2', 'control-plane-3', 'default'];
    const old = (await Promise.all(groups.map((group) => fleet.ids('three', group)))).flat();
    const story = await fleet.watch('three');
    await fleet.machineFaults('three', blocked(old[1]));
    await start(fleet, 'POST', '/clusters/three/roll', {});
    await until(async () => (await story()).includes(`drain ${old[1]}`));
    await http(fleet, 'POST', '/clusters/three/cancel');
    const first = await fleet.ids('three', 'control-plane-1');
    await fleet.machineFaults('three');

    expect((await roll('three')).notes).toContain('This goes on with the roll that was stopped.');
    expect(await fleet.ids('three', 'control-plane-1')).toEqual(first);
    const turn = (id) => [`drain ${id}`, `terminate ${id}`];
    expect(only(await story(), 'snapshot', 'drain', 'terminate')).toEqual([
      ...['snapshot', ...turn(old[0]), `drain ${old[1]}`],
      ...['snapshot', ...old.slice(1).flatMap(turn)],
    ]);
    await expectSettled(fleet, 'three', spec);
  });

  test.concurrent('an upgrade keeps workers old until the control plane is new, also when it stops halfway', async () => {
    const at = (kubernetesVersion, workers = [{ name: 'default' }]) =>
      withWorkers(workers, { kubernetesVersion, controlPlane: { count: 3 }, timeouts: { drain: '5s' } });
    await apply(fleet, 'upgraded', at('1.33'));
    const [[last], [worker]] = [await fleet.ids('upgraded', 'control-plane-3'), await fleet.ids('upgraded', 'default')];
    const story = await fleet.watch('upgraded');
    await fleet.machineFaults('upgraded', blocked(last));
    const spec = at('1.34', [{ name: 'default' }, { name: 'added' }]);
    expect((await fleet.tryApply('upgraded', spec)).error.message).toContain('shop/db-0');

    expect((await fleet.tryRoll('upgraded', { group: 'default' })).error.code).toBe('UpgradeUnfinished');
    expect((await http(fleet, 'PUT', '/clusters/upgraded', specOf('upgraded', at('1.33')))).status).toBe(400);
    await fleet.aws.ec2.terminateInstances({ InstanceIds: [worker] });
    await until(async () =>
      (await fleet.validation('upgraded')).nodes.some(({ name, group }) => group === 'default' && name !== worker),
    );
    expect(await versionsOf('upgraded')).toEqual(['control-plane v1.33.4', 'control-plane v1.34.3', 'worker v1.33.4']);

    await fleet.machineFaults('upgraded');
    await apply(fleet, 'upgraded', spec);
    expect(await versionsOf('upgraded')).toEqual(['control-plane v1.34.3', 'worker v1.34.3']);
    const lines = await story();
    expect(lines.slice(0, 2)).toEqual(['snapshot', 'prepare-upgrade']);
    expect(lines.indexOf('finish-upgrade')).toBeGreaterThan(lines.indexOf(`terminate ${last}`));
    await expectSettled(fleet, 'upgraded', spec);
  });

  test.concurrent('--update-image moves only the groups that the roll names, and nothing else moves it', async () => {
    const spec = withWorkers(['a', 'b'].map((name) => ({ name, image: 'ubuntu-24.04' })));
    const imageOf = async (group) => (await fleet.instance((await fleet.ids('patched', group))[0])).ImageId;
    await apply(fleet, 'patched', spec);
    const [newer, old] = [await imageOf('a'), await imageOf('control-plane')];
    // As if the publisher had named another image when the cluster was made.
    for (const group of ['a', 'b']) await fleet.setInRecord('patched', `resolved.images.${group}.id`, old);
    await apply(fleet, 'patched', spec);
    expect([await imageOf('a'), await imageOf('b')]).toEqual([old, old]);

    await roll('patched', { group: 'a', updateImage: true });
    expect([await imageOf('a'), await imageOf('b')]).toEqual([newer, old]);
    await expectSettled(fleet, 'patched', spec);
  });

  test.concurrent('without surge a machine goes before its replacement comes, and roll --force overrides a budget', async () => {
    const rollingUpdate = { maxSurge: 0, maxUnavailable: 2 };
    const spec = withWorkers([{ name: 'default', min: 3, rollingUpdate }], { timeouts: { drain: '5s' } });
    await apply(fleet, 'tight', spec);
    const [[a, b, c], story] = [await fleet.ids('tight', 'default'), await fleet.watch('tight')];
    await fleet.machineFaults('tight', blocked(c));
    await roll('tight', { group: 'default', force: true });
    const verbs = only(await story(), 'standby', 'drain', 'terminate');
    expect(verbs.slice(0, 2)).toEqual([`drain ${a}`, `drain ${b}`]);
    expect(verbs.slice(4)).toEqual([`drain ${c}`, `terminate ${c}`]);
    await expectSettled(fleet, 'tight', spec);
  });

  test.concurrent('a machine that a blocked drain left cordoned is replaced even if the change is taken back', async () => {
    const spec = withWorkers([{ name: 'default' }, { name: 'leaving' }], { timeouts: { drain: '5s' } });
    await apply(fleet, 'undone', spec);
    const [before, [cordoned]] = [await fleet.ids('undone'), await fleet.ids('undone', 'leaving')];
    await fleet.machineFaults('undone', blocked(cordoned));
    const removal = await fleet.tryApply('undone', { ...spec, workers: spec.workers.slice(0, 1) });
    expect(removal.error.message).toContain('shop/db-0');
    expect(await fleet.ids('undone')).toEqual(before);
    await fleet.machineFaults('undone');
    await apply(fleet, 'undone', spec);
    expect(shared(before, await fleet.ids('undone'))).toEqual(before.filter((id) => id !== cordoned));
  });
});

describe('a long roll', () => {
  test('goes on in a new execution, well before the history limit', async () => {
    const spec = withWorkers([{ name: 'default', min: 3 }]);
    await apply(fleet, 'long', spec);
    const [old, story] = [await fleet.ids('long', 'default'), await fleet.watch('long')];
    await fleet.machineFaults('long', blocked(old[1]));
    const operation = await start(fleet, 'POST', '/clusters/long/roll', { group: 'default' });
    await until(async () => (await story()).includes(`drain ${old[1]}`));
    // As if the execution had run for hours. Preflight is over, so nothing else writes its count.
    const item = { TableName: fleet.stack.table, Key: operationKey('long', operation.id) };
    const { stages } = (await fleet.table.get({ ...item, ConsistentRead: true })).Item;
    const invocations = Object.values(stages).reduce((sum, stage) => sum + stage.invocations, 0) + 20;
    await fleet.table.update({
      ...item,
      UpdateExpression: 'SET stages.Preflight.invocations = stages.Preflight.invocations + :more',
      ExpressionAttributeValues: { ':more': INVOCATIONS_PER_EXECUTION - invocations },
    });
    await until(async () => (await operationNow(fleet, operation)).executions.length === 2);
    await fleet.machineFaults('long');

    expect((await ended(fleet, operation)).error).toBeUndefined();
    const { executions } = await until(async () => {
      const now = await operationNow(fleet, operation);
      return now.executions.every(({ status }) => status) && now;
    });
    expect(executions.map(({ status }) => status)).toEqual(['SUCCEEDED', 'SUCCEEDED']);
    expect(only(await story(), 'terminate')).toEqual(old.map((id) => `terminate ${id}`));
    const history = await fleet.history(executions[0]);
    const entered = history.flatMap((event) => event.stateEnteredEventDetails?.name ?? []);
    expect(entered.slice(-3)).toEqual(['Roll workers', 'Roll workers?', 'Continued in a new execution']);
    expect((history.length / invocations) * INVOCATIONS_PER_EXECUTION).toBeLessThan(HISTORY_LIMIT / 2);
    await expectSettled(fleet, 'long', spec);
  });

  test('of 500 nodes stays under the history limit', async () => {
    const spec = withWorkers([{ name: 'default', min: 500, rollingUpdate: { maxSurge: 100 } }], {
      timeouts: { bootstrap: '4h' },
    });
    const finished = async (operation) => {
      const { error, executions } = await ended(fleet, operation, 1_500);
      expect(error).toBeUndefined();
      return executions;
    };
    await finished(await start(fleet, 'PUT', '/clusters/wide', specOf('wide', spec)));
    const old = await fleet.ids('wide', 'default');
    for (const execution of await finished(await start(fleet, 'POST', '/clusters/wide/roll', { group: 'default' }))) {
      expect((await fleet.history(execution)).length).toBeLessThan(HISTORY_LIMIT);
    }
    expect(shared(old, await fleet.ids('wide'))).toEqual([]);
    expect((await groupOf(fleet, 'wide', 'default')).Instances).toHaveLength(500);
  });
});
