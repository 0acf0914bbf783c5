// Workers that joined after a backup, when that backup is restored. On modelled machines.
import { type Fleet, startFleet, withWorkers } from '../support/fleet';
import { apply, http, start, succeed, until } from '../support/workflows';

jest.setTimeout(600_000);

let fleet: Fleet;

beforeAll(async () => {
  fleet = await startFleet();
});
afterAll(() => fleet?.stop());

test('one that registers again is kept, and one that does not is replaced only after a deadline', async () => {
  const withSize = (min) => withWorkers([{ name: 'default', min }], { timeouts: { bootstrap: '4m' } });
  await apply(fleet, 'grown', withSize(1));
  const [first] = await fleet.ids('grown', 'default');
  const asked = await start(fleet, 'POST', '/clusters/grown/backups');
  const backup = await until(
    async () => (await http(fleet, 'GET', `/clusters/grown/commands/${asked.id}`)).body.backup?.id,
  );
  await apply(fleet, 'grown', withSize(3));
  const [returning, lost] = (await fleet.ids('grown', 'default')).filter((id) => id !== first);
  await fleet.machineFaults('grown', [{ kind: 'never-joins', instanceId: lost }]);

  const { notes } = await succeed(fleet, 'POST', '/clusters/grown/restore', { backup });
  const workers = await fleet.ids('grown', 'default');
  expect([first, returning, lost].map((id) => workers.includes(id))).toEqual([true, true, false]);
  expect(workers).toHaveLength(3);
  expect(notes).toContain(`Replaced, for not registering again within 120 s of the restore: ${lost}.`);
});
