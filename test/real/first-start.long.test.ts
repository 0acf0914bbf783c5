// A generation's first start, by etcd's static bootstrap, with the real agent, kubeadm and etcd on process machines.
import { keys } from '../../lib/protocol/layout';
import { eventually, launchCluster, prepareAccount } from '../local-cloud/machines/support';
import { startEndpoint } from '../support/endpoint';
import { step } from '../support/story';

jest.setTimeout(900_000);

const BOOT_SECONDS = 400;
const names = (count) => Array.from({ length: count }, (_, index) => `control-plane-${index + 1}`);

let endpoint;
let cluster;

beforeAll(async () => {
  endpoint = await startEndpoint({ machines: 'process' });
  await prepareAccount(endpoint);
});
afterEach(() => lose(...names(cluster.record.spec.controlPlane.count)));
afterAll(() => endpoint?.stop());

const founder = () => cluster.bucket.readJson(keys.founder(cluster.record.id, 1));
const booted = (members) => Promise.all(members.map((member) => cluster.booted(member, 'done', BOOT_SECONDS)));
const launches = (change, member) =>
  endpoint.context.aws.autoScaling[change]({
    AutoScalingGroupName: cluster.record.state[`instance-group/${member}`].id,
    ScalingProcesses: ['Launch'],
  });

async function launch(count) {
  const zones = ['us-east-1a', 'us-east-1b', 'us-east-1c'];
  const workers = [{ name: 'default', min: 0, max: 1 }];
  cluster = await launchCluster(endpoint, { network: { zones, egress: 'public' }, controlPlane: { count }, workers });
}

/** Ends these members' machines, and lets their groups launch no others. */
async function lose(...members) {
  await eventually(async () => expect(await Promise.all(members.map(cluster.instancesOf))).not.toContainEqual([]));
  for (const member of members) await launches('suspendProcesses', member);
  await cluster.terminate(...members);
}

/** As etcd itself says. */
const expectVoters = (members, healthy = members) =>
  eventually(async () => {
    const { result } = await cluster.command('status', {}, { member: healthy[0] });
    expect(result.apiReady).toBe(true);
    expect(result.etcd.members.sort((a, b) => a.name.localeCompare(b.name))).toMatchObject(
      members.map((name) => ({ name, healthy: healthy.includes(name), learner: false })),
    );
  }, 120);

test.each([3, 5])('%i members start together', async (count) => {
  await launch(count);
  await booted(names(count));
  await expectVoters(names(count));
  const { attempt, seated, stage } = await founder();
  expect([stage, attempt.members.length]).toEqual(['configured', count]);
  expect(seated.length).toBeGreaterThan(count / 2);
});

test('of three, one is lost with a seat and one never comes; the first brings its volume back, and the other joins', async () => {
  await launch(3);
  const [first, second, third] = names(3);
  await step('the first takes its seat, and is lost', async () => {
    await lose(second, third);
    await eventually(async () => expect(await founder()).toMatchObject({ stage: 'claimed', seated: [first] }), 120);
    await eventually(async () => {
      const [id] = await cluster.instancesOf(first);
      expect((await cluster.reportOf(id)).waitingFor).toContain('a majority of the first members');
    });
    await lose(first);
  });

  await step('two of three serve, in the same attempt', async () => {
    const { attempt } = await founder();
    for (const member of [first, second]) await launches('resumeProcesses', member);
    await booted([first, second]);
    await expectVoters(names(3), [first, second]);
    expect(await founder()).toMatchObject({ attempt, seated: [first, second] });
  });

  await step('the third joins as a learner, and is promoted', async () => {
    await launches('resumeProcesses', third);
    await booted([third]);
    await expectVoters(names(3));
  });
});

test('a member that stays alone gives the attempt up and serves, and the others join it', async () => {
  await launch(3);
  const [first, ...others] = names(3);
  await lose(...others);
  await booted([first]);
  await expectVoters([first]);
  for (const member of others) await launches('resumeProcesses', member);
  await booted(others);
  await expectVoters(names(3));
});
