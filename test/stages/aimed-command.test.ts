// A command for one named member, with Systems Manager stood in for. test/workflows/undelivered has the whole path.
import { runCommand as runOnAgent } from '../../lib/agent/base/commands';
import { ssm } from '../../lib/aws/ssm';
import { keys } from '../../lib/protocol/layout';
import { runCommand } from '../../lib/stages/shared/command';
import { MemoryBucket } from '../agent/memory';
import { contextOf, recordOf } from '../support/resources';

const record = recordOf({ controlPlane: { count: 3 } });
const groups = ['i-1', 'i-2', 'i-3'].map((id, at) => ({
  name: `control-plane-${at + 1}`,
  instances: [{ id, lifecycleState: 'InService' }],
}));

afterEach(() => jest.restoreAllMocks());

function setUp({ registered = true } = {}) {
  const bucket = new MemoryBucket();
  const sent: { instanceId: string; id: string }[] = [];
  jest.spyOn(ssm(), 'send').mockImplementation((async ({ input }) => {
    if (!input.InstanceIds) return { Status: 'InProgress' };
    if (!registered) throw Object.assign(new Error(), { name: 'InvalidInstanceId' });
    sent.push({ instanceId: input.InstanceIds[0], id: input.Parameters.commandId[0] });
    return { Command: { CommandId: `ssm-${sent.length}` } };
  }) as never);
  const task = {
    operation: { id: 'op', lease: 1 },
    memo: {},
    taskKey: 'task',
    once: async () => groups,
    remember() {},
  };
  let clock = 0;
  const poll = (on: string, seconds = 5) => {
    clock += seconds;
    const context = { ...contextOf(record), ...task, bucket, clock };
    return runCommand(context, 'snapshot', () => ({}), 'a snapshot', { on });
  };
  const snapshot = jest.fn(async ({ identity }) => ({ id: identity.instanceId }));
  const deliver = ({ instanceId, id }) => {
    const config = { cluster: record, role: 'control-plane', controlPlane: {} };
    const agent = { bucket, config, identity: { instanceId }, alone: (_, work) => work(), hasCredentials: () => true };
    return runOnAgent(agent as never, id, { snapshot } as never);
  };
  async function toTheEnd(on: string) {
    let answer = await poll(on);
    while (answer.status === 'pending' && clock < 180) answer = await poll(on);
    return answer;
  }
  return { bucket, sent, poll, snapshot, deliver, toTheEnd };
}

test('it goes to that member, whose answer never passes for that of the next', async () => {
  const { sent, poll, deliver } = setUp();
  await poll('i-3');
  await deliver(sent[0]);
  expect((await poll('i-2')).status).toBe('pending');
  await deliver(sent[1]);
  expect(await poll('i-2')).toEqual({ status: 'done', result: { id: 'i-2' } });
  expect(sent.map(({ instanceId }) => instanceId)).toEqual(['i-3', 'i-2']);
});

test.each([
  ['is dead', true],
  ['has not registered', false],
])('if its SSM Agent %s, the command fails, goes to no other member, and never runs', async (_, registered) => {
  const { sent, snapshot, deliver, toTheEnd } = setUp({ registered });
  expect(await toTheEnd('i-2')).toMatchObject({
    status: 'failed',
    cause: { code: 'CommandUndelivered', message: expect.stringContaining('SSM Agent on i-2') },
  });
  expect(sent.filter(({ instanceId }) => instanceId !== 'i-2')).toEqual([]);
  for (const each of sent) await deliver(each);
  expect(snapshot).not.toHaveBeenCalled();
});

test('one that has started is waited for, however long it takes, and sent once', async () => {
  const { sent, poll, snapshot, deliver, toTheEnd } = setUp();
  let finish = () => {};
  snapshot.mockReturnValue(new Promise((resolve) => (finish = () => resolve({ id: 'slow' }))));
  await poll('i-1');
  const running = deliver(sent[0]);
  expect((await toTheEnd('i-1')).status).toBe('pending');
  finish();
  await running;
  expect(await poll('i-1')).toEqual({ status: 'done', result: { id: 'slow' } });
  expect(sent).toHaveLength(1);
});

test('a request that nobody withdrew is refused after its expiry, and a sender that still waits asks again', async () => {
  const { bucket, sent, poll, snapshot, deliver } = setUp();
  await poll('i-1');
  const { expiresAt } = await bucket.readJson(keys.commandRequest(record.id, sent[0].id));
  const now = jest.spyOn(Date, 'now').mockReturnValue(Date.parse(expiresAt) + 1);
  expect(await deliver(sent[0])).toMatchObject({ status: 'failed', error: { code: 'CommandExpired' } });
  expect(snapshot).not.toHaveBeenCalled();
  now.mockRestore();
  await poll('i-1');
  await deliver(sent[1]);
  expect((await poll('i-1')).status).toBe('done');
});
