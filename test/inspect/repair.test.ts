// The rules of auto repair that would take large clusters or long waits to show through the sweep.
import { gaveUpBecause, pausedUntil, stillCounting } from '../../lib/inspect/repair/history';
import { holdOn } from '../../lib/inspect/repair/holds';
import { machinesInService, unreadyMachines } from '../../lib/inspect/repair/sick';
import { recordOf, testStack } from '../support/resources';

const ago = (minutes) => new Date(Date.now() - minutes * 60_000).toISOString();
const numbered = (prefix, count) => Array.from({ length: count }, (_, index) => `${prefix}-${index + 1}`);

/** A member's machine has the member's name. Each of `sick` is unready, and each of `unjoined` has no node. */
async function situationOf({ members = 1, workers = 2, sick = [], unjoined = [], boot = undefined, fields = {} }) {
  const memberIds = numbered('control-plane', members);
  const lists = [...memberIds.map((id) => [id, [id]]), ['default', numbered('w', workers)]] as [string, string[]][];
  const groups = lists.map(([name, ids]) => ({
    name,
    desired: ids.length,
    instances: ids.map((id) => ({ id, lifecycleState: 'InService' })),
    raw: { LaunchTemplate: { LaunchTemplateId: 'lt', Version: '1' } },
  }));
  const state = Object.fromEntries(lists.map(([name]) => [`launch-template/${name}`, { id: 'lt', version: 1 }]));
  const record = {
    ...recordOf({ controlPlane: { count: members } }),
    phase: 'degraded',
    state,
    lifecycle: {},
    ...fields,
  };
  const machines = machinesInService(record.spec, groups);
  const nodes = machines
    .filter(({ id }) => !unjoined.includes(id))
    .map(({ id }) => ({ name: id, instanceId: id, ready: !sick.includes(id), unreadySince: ago(11) }));
  const etcd = { quorum: true, members: memberIds.map((name) => ({ name, healthy: true, learner: false })) };
  const statuses = memberIds.map((member) => ({ member, instanceId: member, apiReady: true, nodes, etcd }));
  const context = {
    cluster: { ...record, stack: testStack },
    lifecycle: record.lifecycle,
    bucket: { readJson: async () => boot },
  };
  const unready = await unreadyMachines(context, machines, statuses[0]);
  return { record, groups, machines, unready, statuses, view: statuses[0], due: [], findings: [] };
}

async function whyHeld(options, change = (_situation) => {}) {
  const situation = await situationOf(options);
  change(situation);
  return holdOn(situation, situation.unready[0])?.why;
}

test.each([
  [1, 1, 1, undefined],
  [1, 5, 2, undefined],
  [3, 2, 2, '2 of 2 workers'],
  [3, 100, 40, undefined],
  [3, 100, 41, '41 of 100 workers'],
])('with %i members and %i workers, %i sick workers are too many: %s', async (members, workers, count, held) => {
  const why = await whyHeld({ members, workers, sick: numbered('w', count) });
  expect(why?.split(' are ')[0]).toBe(held);
});

test('a full etcd holds every repair back', async () => {
  const fill = ({ view }) => Object.assign(view.etcd, { alarms: [{ type: 'NOSPACE' }] });
  expect(await whyHeld({ sick: ['w-1'] }, fill)).toContain('etcd is full');
});

test('machines that are still booting do not make one sick worker too many', async () => {
  expect(await whyHeld({ workers: 5, sick: ['w-1'], unjoined: ['w-2', 'w-3', 'w-4'] })).toBeUndefined();
});

test('of five members, a sick one is replaced while three others are healthy, and not while two are', async () => {
  const five = { members: 5, workers: 5, sick: ['control-plane-1', 'control-plane-2'] };
  expect(await whyHeld(five)).toBeUndefined();
  for (const ail of [
    ({ statuses }) => statuses.pop(),
    ({ statuses }) => Object.assign(statuses[4], { apiReady: false }),
    ({ statuses }) => Object.assign(statuses[4], { components: [{ name: 'kube-scheduler', healthy: false }] }),
    ({ view }) => Object.assign(view.etcd.members[4], { healthy: false }),
    ({ view }) => Object.assign(view.etcd.members[4], { learner: true }),
  ]) {
    expect(await whyHeld(five, ail)).toContain('not a healthy majority without control-plane-2 and control-plane-5');
  }
});

test.each([
  ['a restore has not finished', { generation: 2, lifecycle: { kubernetes: { generation: 1 } } }],
  ['a restore has not finished', { stoppedForRestore: true }],
  ['a new member might start with its settings', { phase: 'failed' }],
  ['launches from another template', { state: { 'launch-template/control-plane-1': { id: 'lt', version: 2 } } }],
])('a member is kept because %s', async (why, fields) => {
  expect(await whyHeld({ members: 3, sick: ['control-plane-1'], fields })).toContain(why);
});

test.each([
  ['route/public', true],
  ['launch-template/default', true],
  ['instance-group/spare', false],
  ['listener/public', false],
])('a missing %s holds a worker back: %s', async (name, held) => {
  const lose = ({ findings }) => findings.push({ kind: 'Drift', action: 'create', name, message: 'it is missing' });
  expect((await whyHeld({ sick: ['w-1'] }, lose)) !== undefined).toBe(held);
});

test.each([
  ['has reported nothing', 29, undefined, false],
  ['has reported nothing', 31, undefined, true],
  ['still runs its scripts', 29, { status: 'running', phases: [{ name: 'customise', startedAt: ago(29) }] }, false],
  ['has just begun to join', 29, { status: 'running', phases: [{ name: 'join', startedAt: ago(1) }] }, false],
  ['cannot join', 1, { status: 'running', phases: [{ name: 'join', startedAt: ago(11) }] }, true],
  ['has failed', 1, { status: 'failed', phases: [], updatedAt: ago(11) }, true],
  ['gives a time that is none', 1, { status: 'failed', phases: [], updatedAt: 'soon' }, false],
  ['has just lost its node', 1, { status: 'done', phases: [], updatedAt: ago(999) }, false],
])('a machine that %s, first seen without a node %i minutes ago', async (_what, minutes, boot, overdue) => {
  const fields = { lifecycle: { autoRepair: { unready: { 'w-1': ago(minutes) } } } };
  expect((await situationOf({ unjoined: ['w-1'], boot, fields })).unready).toMatchObject([{ id: 'w-1', overdue }]);
});

describe('the history', () => {
  const repair = (instanceId, rest = {}) => ({
    instanceId,
    pool: 'default',
    startedAt: ago(5),
    outcome: 'succeeded',
    ...rest,
  });
  const sick = [{ id: 'w-9', overdue: true, group: { pool: 'default' } }];

  test('repairs that helped, gave way or were in another group do not count against a group', () => {
    const helped = numbered('w', 5).map((id) => repair(id, { replacements: [`new-${id}`] }));
    const others = [{ outcome: 'gave-way' }, { outcome: 'cancelled' }, { outcome: 'failed', pool: 'other' }];
    const repairs = [...helped, ...[...others, ...others, ...others].map((rest) => repair('w-9', rest))];
    expect(gaveUpBecause(repairs, 'default', sick)).toBeUndefined();
  });

  test('old repairs are forgotten, unless their group is still sick', () => {
    const old = [repair('w-9', { startedAt: ago(25 * 60) })];
    expect([stillCounting(old, []), stillCounting(old, sick)]).toEqual([[], old]);
  });

  test('the pause after a cancel lasts an hour', () => {
    const cancelled = (minutes) => [repair('w-9', { outcome: 'cancelled', endedAt: ago(minutes) })];
    expect([pausedUntil(cancelled(59)), pausedUntil(cancelled(61))]).toEqual([expect.any(String), undefined]);
  });
});
