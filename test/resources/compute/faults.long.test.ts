// Each run strikes once at every kind of call that a calm create and delete of the machines' resources make.
import { beyond, listAccount } from '../../support/account';
import { converge, tearDown } from '../../support/resources';
import { eventually, fast, plan, READ_ONLY, resources, startWorld } from './support';

const spec = {
  network: { egress: 'public' },
  workers: [{ min: 1, max: 1, policyArns: [READ_ONLY] }],
  iam: { serviceAccounts: [{ namespace: 'web', name: 'app' }] },
};
let world: Awaited<ReturnType<typeof startWorld>>;
let calls: { service: string; action: string }[];

async function createAndDelete(faults) {
  const before = await listAccount();
  const record = world.newRecord(spec);
  record.resolved = { ...world.network, ...(await world.check(record)).machines };
  const during = async (work) => {
    const start = world.endpoint.calls().length;
    world.endpoint.setFaults(faults);
    await work();
    world.endpoint.setFaults([]);
    return world.endpoint.calls().slice(start);
  };
  const creating = await during(() => converge(resources, record, fast));
  await eventually(async () => expect(await plan(record)).toEqual({}));
  const deleting = await during(async () => {
    // The workflow, too, lists again, because one listing may be empty by chance.
    for (let pass = 0; pass < 2; pass++) await tearDown(resources, record, { ...fast, purge: true });
  });
  expect(beyond(await listAccount(), before)).toEqual({});
  return [...creating, ...deleting];
}

beforeAll(async () => {
  world = await startWorld({ shortPages: true });
  const calm = await createAndDelete([]);
  calls = [...new Map(calm.map(({ service, action }) => [`${service}:${action}`, { service, action }])).values()];
});
afterAll(() => world.stop());

test.each([
  ['throttling', { error: 'Throttling' }, /./],
  ['a 500 before the effect', { when: 'before' }, /./],
  ['a lost reply', { when: 'after' }, /./],
  ['an empty listing', { when: 'empty' }, /^(Describe|List)/],
])('%s leaves one of each, and then nothing', async (_name, fault, actions) => {
  await createAndDelete(
    calls.filter(({ action }) => actions.test(action)).map((call) => ({ ...call, ...fault, times: 1 })),
  );
});
