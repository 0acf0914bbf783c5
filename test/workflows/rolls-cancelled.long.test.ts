// A roll that ends while a member is out of service, or its group launches nothing. Tests lose events, so they take turns.
import { type Fleet, startFleet, withWorkers } from '../support/fleet';
import { apply, clusterNow, groupOf, http, start, until } from '../support/workflows';

jest.setTimeout(400_000);

let fleet: Fleet;

beforeAll(async () => {
  fleet = await startFleet();
});
afterEach(() => fleet.faults([]));
afterAll(() => fleet?.stop());

/** Starts the roll of a new cluster's first member, and returns once a call that keeps failing holds it up. */
async function rollUntil(name: string, action: string) {
  await apply(fleet, name, withWorkers([{ name: 'default' }], { controlPlane: { count: 3 } }));
  const [member] = await fleet.ids(name, 'control-plane-1');
  const from = fleet.calls().length;
  await fleet.faults([{ service: 'autoscaling', action, caller: 'Slipway-apply' }]);
  await start(fleet, 'POST', `/clusters/${name}/roll`, { node: member });
  await until(async () => fleet.calls().some((call, index) => index >= from && call.fault), 90);
  return member;
}

async function cancel(name: string) {
  expect((await http(fleet, 'POST', `/clusters/${name}/cancel`)).body.status).toBe('cancelled');
  await fleet.faults([]);
}

async function targetStates(name: string) {
  const { id } = await clusterNow(fleet, name);
  const { TargetGroups } = await fleet.aws.elbv2.describeTargetGroups({});
  const { TargetGroupArn } = TargetGroups.find(({ TargetGroupName }) => TargetGroupName.startsWith(id));
  const { TargetHealthDescriptions } = await fleet.aws.elbv2.describeTargetHealth({ TargetGroupArn });
  return TargetHealthDescriptions.map(({ TargetHealth }) => TargetHealth.State)
    .sort()
    .join();
}

test('a member that has left the load balancer comes back by itself after a cancel', async () => {
  const member = await rollUntil('left', 'SuspendProcesses');
  await until(async () => (await targetStates('left')) === 'healthy,healthy,unhealthy');
  await cancel('left');
  await until(async () => (await targetStates('left')) === 'healthy,healthy,healthy');
  expect(await fleet.ids('left', 'control-plane-1')).toEqual([member]);
});

test.each(['event', 'sweep'])('a member whose machine has been ended gets its replacement, by the %s', async (by) => {
  const old = await rollUntil(by, 'ResumeProcesses');
  const suspended = async () => (await groupOf(fleet, by, 'control-plane-1')).SuspendedProcesses;
  expect(await suspended()).toMatchObject([{ ProcessName: 'Launch' }]);
  await fleet.loseEvents(by === 'sweep' ? [{ source: ['aws.states'] }] : []);
  await cancel(by);
  if (by === 'sweep') await fleet.sweep();
  await fleet.loseEvents();

  await until(async () => (await fleet.ids(by, 'control-plane-1')).some((id) => id !== old));
  expect(await suspended()).toEqual([]);
});
