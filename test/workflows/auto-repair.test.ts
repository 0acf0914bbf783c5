// Auto repair through the sweep and the deployed workflows, on modelled machines.
import { keys } from '../../lib/protocol/layout';
import { expectSettled, type Fleet, startFleet } from '../support/fleet';
import { hang, impatient, nextRepair, repaired, repairWarnings, unreachableIn } from '../support/sickness';
import { apply, clusterNow, ended, http, until } from '../support/workflows';

let fleet: Fleet;
beforeAll(async () => {
  fleet = await startFleet({ timeScale: 10 });
}, 300_000);
afterAll(() => fleet?.stop());

test("a small cluster's one worker whose kubelet hangs is drained and replaced, and the history says why", async () => {
  await apply(fleet, 'small', impatient());
  const { etag } = await clusterNow(fleet, 'small');
  const [[member], [worker]] = [await fleet.ids('small', 'control-plane'), await fleet.ids('small', 'default')];
  await hang(fleet, 'small', [worker]);
  expect(repairWarnings(await fleet.validation('small'))).toContain('auto repair replaces it once that has lasted 1s');
  const seen = await fleet.watch('small');

  const repair = await repaired(fleet, 'small');
  const [replacement] = await fleet.ids('small', 'default');
  expect(repair).toMatchObject({
    status: 'succeeded',
    reason: expect.stringMatching(`^${worker} of default has not been Ready since .*Kubelet stopped posting`),
    notes: [expect.stringContaining('longer than 1s'), `${worker} was replaced by ${replacement}.`],
  });
  expect(repair.steps.map(({ name }) => name)).toEqual(['Preflight', 'Auto repair']);
  expect((await seen()).slice(0, 4)).toEqual(
    ['drain', 'terminate', 'release', 'remove-nodes'].map((verb) => `${verb} ${worker}`),
  );
  expect(await fleet.ids('small', 'control-plane')).toEqual([member]);
  expect(await clusterNow(fleet, 'small')).toMatchObject({ phase: 'ready', etag });
  await expectSettled(fleet, 'small', impatient());
}, 300_000);

test('a repair that is cancelled in Preflight does not leave the members believing that an operation runs', async () => {
  await apply(fleet, 'early', impatient());
  const mark = keys.lease((await clusterNow(fleet, 'early')).id);
  await hang(fleet, 'early', await fleet.ids('early', 'default'));
  await fleet.faults([unreachableIn('Preflight')]);
  await nextRepair(fleet, 'early');
  await until(async () => (await fleet.read(mark)).runningSince);
  expect((await http(fleet, 'POST', '/clusters/early/cancel')).body.status).toBe('cancelled');
  await fleet.faults([]);
  expect(await until(async () => !(await fleet.read(mark)).runningSince, 30)).toBe(true);
}, 300_000);

test('a repair of drift does not wait for a sick worker, which would keep auto repair from it', async () => {
  await apply(fleet, 'drifted', impatient({ autoRepair: {}, lifecycle: { drift: 'repair' } }));
  await hang(fleet, 'drifted', await fleet.ids('drifted', 'default'));
  await fleet.resize('drifted', 'default', { MaxSize: 7 });
  await fleet.validation('drifted');
  await fleet.sweep();
  const [repair] = await fleet.operations('drifted');
  expect(await ended(fleet, repair, 120)).toMatchObject({ kind: 'repair', status: 'succeeded' });
  const { phase, validation } = await clusterNow(fleet, 'drifted');
  expect([phase, validation.failures.map(({ kind }) => kind)]).toEqual(['degraded', ['Node']]);
}, 300_000);

test('nor does it wait for a member that falls sick after its Preflight', async () => {
  await apply(fleet, 'late', impatient({ members: 3, autoRepair: {}, lifecycle: { drift: 'repair' } }));
  await fleet.resize('late', 'default', { MaxSize: 7 });
  await fleet.faults([unreachableIn('Nodes ready')]);
  await fleet.sweep();
  const [repair] = await fleet.operations('late');
  await until(async () => fleet.calls().some(({ state, fault }) => state === 'Nodes-ready' && fault));
  await hang(fleet, 'late', await fleet.ids('late', 'control-plane-2'));
  await fleet.faults([]);

  expect(await ended(fleet, repair, 120)).toMatchObject({ kind: 'repair', status: 'succeeded' });
  const { phase, validation } = await clusterNow(fleet, 'late');
  expect([phase, validation.failures.map(({ kind }) => kind)]).toEqual(['degraded', ['Node']]);
}, 300_000);
