// What an operator learns from an execution's history alone.
import { type Fleet, startFleet, withWorkers } from '../support/fleet';
import { historyOf } from '../support/history';
import { apply, SMALL } from '../support/workflows';

const MINUTES = 300_000;
const NO_CAPACITY = { service: 'ec2', action: 'RunInstances', error: 'InsufficientInstanceCapacity' };

let fleet: Fleet;
beforeAll(async () => {
  fleet = await startFleet({ timeScale: 10 });
  await fleet.faults([
    { service: 'ec2', action: 'CreateVpc', error: 'UnauthorizedOperation', containing: 'denied-' },
    { service: 'ec2', action: 'CreateSubnet', error: 'RequestLimitExceeded', containing: 'throttled-', times: 2 },
    { ...NO_CAPACITY, containing: 'scarce' },
  ]);
}, MINUTES);
afterAll(() => fleet?.stop());

const historyAfter = ({ executions }) => historyOf(fleet.sfn, executions[0].arn);

test.concurrent(
  'a refused CreateVpc fails Network, with its code as the error',
  async () => {
    const history = await historyAfter(await fleet.tryApply('denied', SMALL));
    expect(history).toMatchObject({
      status: 'FAILED',
      error: 'AccessDenied',
      cause: expect.stringContaining('CreateVpc'),
      failures: [{ state: 'Network', error: 'AccessDenied', cause: expect.stringContaining('CreateVpc') }],
    });
  },
  MINUTES,
);

test.concurrent(
  'a create shows what it made, what it waited for and where it was throttled; a new group without capacity fails Machines launched',
  async () => {
    const { outputs } = await historyAfter(await apply(fleet, 'throttled', SMALL));
    const of = (name, field) => outputs.flatMap((output) => (output.state === name && output[field]) || []);
    const Filters = [{ Name: 'tag:slipway:cluster-name', Values: ['throttled'] }];
    const [{ VpcId }] = (await fleet.aws.ec2.describeVpcs({ Filters })).Vpcs;
    const [member] = await fleet.ids('throttled', 'control-plane');
    expect(of('Network', 'made')).toContain(`VPC 10.0.0.0/16: ${VpcId}`);
    expect(of('Network', 'throttled').reduce((sum, { CreateSubnet }) => sum + CreateSubnet, 0)).toBe(2);
    expect(of('Identity', 'throttled')).toEqual([]);
    expect(of('etcd and API up', 'waitingFor').join()).toContain(member);

    const grown = withWorkers([{ name: 'default' }, { name: 'scarce' }]);
    expect(await historyAfter(await fleet.tryApply('throttled', grown))).toMatchObject({
      error: 'InsufficientCapacity',
      failures: [{ state: 'Machines launched', error: 'InsufficientCapacity' }],
    });
  },
  MINUTES,
);

test.concurrent(
  'a roll shows each machine in each of its phases',
  async () => {
    await apply(fleet, 'rolled', SMALL);
    const [[member], [worker]] = [await fleet.ids('rolled', 'control-plane'), await fleet.ids('rolled', 'default')];
    const { status, outputs } = await historyAfter(await fleet.tryRoll('rolled'));
    const phasesOf = (name, id) => {
      const lines = outputs.flatMap(({ state, progress = [] }) => (state === name ? progress : []));
      return [...new Set(lines.filter((line) => line.includes(id)).map((line) => line.split(': ').at(-1)))];
    };
    expect(status).toBe('SUCCEEDED');
    expect(phasesOf('Roll control plane', member)).toEqual(
      expect.arrayContaining(['not draining, as the only member', 'terminating', 'booting its replacement']),
    );
    expect(phasesOf('Roll workers', worker)).toEqual([
      'making room for replacements',
      'waiting for replacements to be ready',
      'draining',
      'terminating',
      'waiting for the group to be whole',
    ]);
  },
  MINUTES,
);
