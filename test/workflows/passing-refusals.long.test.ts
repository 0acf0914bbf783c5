// What AWS refuses or fails only for a moment, through the deployed workflows and their roles.
import { expectSettled, type Fleet, startFleet } from '../support/fleet';
import { accountOf, apply, expectAccount, groupOf, purge } from '../support/workflows';

jest.setTimeout(400_000);

let fleet: Fleet;

beforeAll(async () => {
  fleet = await startFleet({ latency: 'aws', timeScale: 20 });
});
afterAll(() => fleet?.stop());

test('a create outlasts a NAT gateway that fails, and denials while IAM has not seen the new tags', async () => {
  const before = await accountOf(fleet);
  const denied = [
    'autoscaling:SuspendProcesses',
    'elasticloadbalancing:CreateListener',
    'ec2:AuthorizeSecurityGroupIngress',
  ]
    .map((call) => call.split(':'))
    .map(([service, action]) => ({ service, action, error: 'AccessDenied', times: 1 }));
  const faults = [...denied, { service: 'ec2', action: 'CreateNatGateway', when: 'later', times: 1 }];
  await fleet.faults(faults);
  const spec = { workers: [{ name: 'default', min: 1, max: 1 }] };
  const { notes } = await apply(fleet, 'early', spec);

  const struck = fleet.calls().filter(({ fault }) => fault);
  expect(struck.map(({ action }) => action).sort()).toEqual(faults.map(({ action }) => action).sort());
  expect(notes).toContainEqual(expect.stringMatching(/NAT gateway.*InternalError/));
  expect((await groupOf(fleet, 'early', 'default')).SuspendedProcesses).toMatchObject([{ ProcessName: 'AZRebalance' }]);
  await expectSettled(fleet, 'early', spec);
  await purge(fleet, 'early');
  await expectAccount(fleet, before);
});
