// With AWS's latencies, in modelled time: a load balancer goes on sending to a member for two minutes after it is taken out.
import { type Fleet, startFleet, withWorkers } from '../support/fleet';
import { apply, succeed } from '../support/workflows';

jest.setTimeout(400_000);

let fleet: Fleet;

beforeAll(async () => {
  fleet = await startFleet({ latency: 'aws', timeScale: 20 });
});
afterAll(() => fleet?.stop());

test('a roll ends a member only once the load balancer has stopped sending to it', async () => {
  await apply(fleet, 'served', withWorkers([{ name: 'default' }], { controlPlane: { count: 3 } }));
  const [member] = await fleet.ids('served', 'control-plane-2');
  const from = fleet.calls().length;
  await succeed(fleet, 'POST', '/clusters/served/roll', { node: member });

  const at = (wanted: string) => fleet.calls().find(({ action }, index) => index >= from && action === wanted).at;
  expect(at('TerminateInstanceInAutoScalingGroup') - at('DeregisterTargets')).toBeGreaterThanOrEqual(120);
});
