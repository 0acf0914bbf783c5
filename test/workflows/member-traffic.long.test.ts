// With AWS's latencies, in modelled time: a load balancer goes on sending to a member after it has begun to leave.
import { type Fleet, startFleet, withWorkers } from '../support/fleet';
import { apply, groupOf, succeed } from '../support/workflows';

jest.setTimeout(400_000);

let fleet: Fleet;

beforeAll(async () => {
  fleet = await startFleet({ latency: 'aws', timeScale: 20 });
  await apply(fleet, 'served', withWorkers([{ name: 'default' }], { controlPlane: { count: 3 } }));
});
afterAll(() => fleet?.stop());

/** Rolls one member. Gives the model time of the first call of an action, among those that contain a text. */
async function roll(member: string) {
  const from = fleet.calls().length;
  await succeed(fleet, 'POST', '/clusters/served/roll', { node: member });
  const calls = fleet.calls().slice(from);
  return (wanted: string, text = '') =>
    calls.find(({ action, params }) => action === wanted && JSON.stringify(params).includes(text))?.at;
}

test('a member stays registered, and is ended only once it has failed its health check for 50 seconds', async () => {
  const [member] = await fleet.ids('served', 'control-plane-2');
  const at = await roll(member);
  expect(at('TerminateInstanceInAutoScalingGroup') - at('PutObject', '-leave-')).toBeGreaterThanOrEqual(50);
  expect([at('DeregisterTargets'), at('RegisterTargets')]).toEqual([undefined, undefined]);
});

test("its replacement's first launch works", async () => {
  const [member] = await fleet.ids('served', 'control-plane-3');
  await roll(member);
  const { AutoScalingGroupName } = await groupOf(fleet, 'served', 'control-plane-3');
  const { Activities } = await fleet.aws.autoScaling.describeScalingActivities({ AutoScalingGroupName });
  const since = Activities.findIndex(({ Description }) => Description === `Terminating EC2 instance: ${member}`);
  expect(Activities.slice(0, since).map(({ StatusCode }) => StatusCode)).toEqual(['Successful']);
});

test("one with the first release's agent is deregistered two minutes before it is ended", async () => {
  const [member] = await fleet.ids('served', 'control-plane-1');
  await fleet.machineFaults('older', [{ kind: 'older-agent', instanceId: member }]);
  const at = await roll(member);
  expect(at('TerminateInstanceInAutoScalingGroup') - at('DeregisterTargets')).toBeGreaterThanOrEqual(120);
});

test('an only member is replaced though the function dies as it ends the old machine', async () => {
  await apply(fleet, 'alone', withWorkers([{ name: 'default' }]));
  const [member] = await fleet.ids('alone', 'control-plane-1');
  await fleet.faults([
    { service: 'autoscaling', action: 'TerminateInstanceInAutoScalingGroup', when: 'crash', times: 1 },
  ]);
  await succeed(fleet, 'POST', '/clusters/alone/roll', { node: member });
  expect(await fleet.ids('alone', 'control-plane-1')).toEqual([expect.not.stringContaining(member)]);
});
