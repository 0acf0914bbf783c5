import { judge } from '../../lib/inspect/validation/judge';
import { AGENT_FEATURES } from '../../lib/protocol/agent-features';
import { recordOf } from '../support/resources';

const NOW = new Date('2026-03-01T12:00:00Z');
const DAY = 86_400;
const at = (seconds) => new Date(NOW.getTime() + seconds * 1000).toISOString();

const instance = (id) => ({ id, lifecycleState: 'InService', healthy: true, zone: 'us-east-1a' });
const group = (name, ids) => ({ name, desired: ids.length, deleting: false, instances: ids.map(instance) });
const node = (id, role) => ({ name: id, instanceId: id, role, ready: true, kubeletVersion: 'v1.34.3' });

/** A sound cluster of one member and two workers, for a test to break. */
function sound(spec = {}) {
  const images = { default: { id: 'ami-1', createdAt: at(-10 * DAY) } };
  const resolved = { subnets: [], images, kubernetesVersion: '1.34.3', agentFeatures: [...AGENT_FEATURES] };
  const record = recordOf(spec, {
    resolved,
    nodesProve: true,
    readyAt: at(-60),
    state: { 'launch-template/default': { version: '1' } },
  });
  const status = {
    member: 'control-plane-1',
    instanceId: 'i-m',
    takenAt: at(-30),
    apiReady: true,
    nodes: [node('i-m', 'control-plane'), node('i-a', 'worker'), node('i-b', 'worker')],
    etcd: { quorum: true, members: [{ name: 'control-plane-1', healthy: true, learner: false }] },
    certificates: [{ name: 'apiserver', expiresAt: at(300 * DAY) }],
    joinTokenExpiresAt: at(DAY),
    newestBackup: { id: 'newest', takenAt: at(-600) },
    problems: [],
  };
  const workers = group('default', ['i-a', 'i-b']);
  const facts = { groups: [group('control-plane-1', ['i-m']), workers], statuses: [status], due: [], findings: [] };
  return { record, facts, status, workers };
}

function verdict(change, spec = {}, now = NOW) {
  const cluster = sound(spec);
  change(cluster);
  const { valid, failures, warnings } = judge(cluster.record, cluster.facts, now);
  const named = (list) => list.map(({ kind, name }) => `${kind} ${name}`);
  return { valid, failures: named(failures), warnings: named(warnings) };
}

const set = Object.assign;

test('a sound cluster is valid, and its nodes are listed with their groups', () => {
  const { record, facts } = sound();
  const validation = judge(record, facts, NOW);
  expect(validation).toMatchObject({ valid: true, failures: [], warnings: [] });
  expect(validation.nodes.map(({ group }) => group)).toEqual(['control-plane-1', 'default', 'default']);
});

test('no groups and no nodes is not ready', () => {
  expect(verdict(({ facts }) => set(facts, { groups: [], statuses: [] })).failures).toEqual([
    'InstanceGroup control-plane-1',
    'InstanceGroup default',
    'Status control-plane-1',
    'Unchecked nodes',
  ]);
});

const UNSEEN = ['Status control-plane-1', 'Unchecked nodes'];

test.each([
  ['a group that is being deleted', ({ workers }) => set(workers, { deleting: true }), ['InstanceGroup default']],
  ['a group below its desired size', ({ workers }) => set(workers, { desired: 3 }), ['InstanceGroup default']],
  ['an instance without a node', ({ status }) => status.nodes.pop(), ['Machine i-b']],
  ['a node that is not Ready', ({ status }) => set(status.nodes[1], { ready: false }), ['Node i-a']],
  ['a node that is not initialised', ({ status }) => set(status.nodes[1], { uninitialized: true }), ['Node i-a']],
  ['a node without an instance', ({ status }) => status.nodes.push(node('i-x', 'worker')), ['StrandedNode i-x']],
  [
    'a node of another version',
    ({ status }) => set(status.nodes[1], { kubeletVersion: 'v1.33.4' }),
    ['NodeVersion i-a'],
  ],
  [
    'an unfinished upgrade',
    ({ record }) => set(record.lifecycle, { kubernetes: { version: '1.33.4' } }),
    ['Pending upgrade'],
  ],
  ['an unhealthy target', ({ facts }) => facts.findings.push({ kind: 'Target', name: 'm' }), ['Target m']],
  ['lost quorum', ({ status }) => set(status.etcd, { quorum: false }), ['Etcd quorum']],
  ['a member that is missing from etcd', ({ status }) => status.etcd.members.pop(), ['Etcd control-plane-1']],
  ['a learner', ({ status }) => set(status.etcd.members[0], { learner: true }), ['Etcd control-plane-1']],
  ['an API server that is down', ({ status }) => set(status, { apiReady: false }), ['ApiServer control-plane-1']],
  ['a system workload', ({ status }) => set(status, { unreadyWorkloads: [{ name: 'cilium' }] }), ['Workload cilium']],
  ['a stale backup', ({ status }) => set(status.newestBackup, { takenAt: at(-3_600) }), ['Backup newest']],
  ['a stalled stream', ({ status }) => set(status, { stream: { behindSeconds: 61 } }), ['Backup stream']],
  ['no backup', ({ status }) => set(status, { newestBackup: undefined }), ['Backup etcd']],
  ['a failed drill', ({ facts }) => set(facts, { drill: { ok: false, backupId: 'b' } }), ['Drill b']],
  ['an overdue drill', ({ facts }) => set(facts, { drill: { ok: true, ranAt: at(-90 * DAY) } }), ['Drill etcd']],
  ['an expired join token', ({ status }) => set(status, { joinTokenExpiresAt: at(-1) }), ['JoinToken workers']],
  ['a stale status', ({ status }) => set(status, { takenAt: at(-200) }), UNSEEN],
  ["the status of a member's earlier machine", ({ status }) => set(status, { instanceId: 'i-old' }), UNSEEN],
  ['etcd that could not be asked', ({ status }) => set(status, { etcd: undefined }), ['Unchecked etcd']],
  ['nodes that were not listed', ({ status }) => set(status, { nodes: undefined }), ['Unchecked control-plane-1']],
  ["a member's check that failed", ({ status }) => status.problems.push('no'), ['Unchecked control-plane-1']],
])('%s is a named failure', (_, change, failures) => {
  expect(verdict(change)).toMatchObject({ valid: false, failures });
});

test.each([
  ['an old image', ({ record }) => set(record.resolved.images.default, { createdAt: at(-100 * DAY) }), 'Image default'],
  [
    'a running node that someone else brought',
    ({ status, facts }) => status.nodes.push(node('i-x', 'worker')) && set(facts, { outsiders: ['i-x'] }),
    'ForeignNode i-x',
  ],
])('%s is only a warning', (_, change, warning) => {
  expect(verdict(change)).toEqual({ valid: true, failures: [], warnings: [warning] });
});

test('a machine that awaits replacement is pending, and so is the removal of what it may still use', () => {
  const moved = ({ facts, status }) => {
    set(status.nodes[1], { kubeletVersion: 'v1.33.4' });
    facts.due.push({ id: 'i-a', group: 'default', action: 'replace', cause: 'subnet', reason: 'it has moved' });
    for (const name of ['route/of-old', 'dns-record']) facts.findings.push({ kind: 'Drift', name, action: 'delete' });
  };
  expect(verdict(moved)).toEqual({
    valid: false,
    failures: ['Pending route/of-old', 'Drift dns-record', 'Pending default'],
    warnings: ['Roll default'],
  });
});

test('a version past its end of life is a warning', () => {
  expect(verdict(() => {}, {}, new Date('2026-10-28')).warnings).toContain('Version 1.34.3');
});

test('a certificate is a warning 20 days before its end, and a failure a day after it, with the API down too', () => {
  const name = 'Certificate control-plane-1/apiserver';
  const soon = verdict(({ status }) => set(status.certificates[0], { expiresAt: at(20 * DAY) }));
  expect(soon).toEqual({ valid: true, failures: [], warnings: [name] });
  expect(verdict(() => {}, {}, new Date(at(301 * DAY))).failures).toContain(name);
});

test('parts that are switched off are not judged', () => {
  const spec = { backup: { enabled: false }, network: { cni: 'none' } };
  const bare = ({ status }) => {
    set(status, { newestBackup: undefined, unreadyWorkloads: [{ name: 'coredns' }] });
    for (const each of status.nodes) set(each, { ready: false, lacksOnlyNetwork: true });
  };
  expect(verdict(bare, spec).valid).toBe(true);
  expect(verdict(bare).valid).toBe(false);
});

test('without a network plugin, a kube-proxy that does not run still counts', () => {
  const crashing = ({ status }) => set(status, { unreadyWorkloads: [{ name: 'kube-system/kube-proxy' }] });
  expect(verdict(crashing, { network: { cni: 'none' } }).valid).toBe(false);
});
