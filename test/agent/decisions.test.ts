import { parse } from 'yaml';
import { expiredBackups } from '../../lib/agent/backup/retention';
import { agentContext } from '../../lib/agent/base/context';
import { paths } from '../../lib/agent/base/paths';
import { backupsIn } from '../../lib/agent/base/stored-backups';
import { parseMembers } from '../../lib/agent/etcd/client';
import { deadMembers } from '../../lib/agent/etcd/join';
import { isMajorityLost, type Vote } from '../../lib/agent/etcd/records';
import { hostsWith } from '../../lib/agent/kubernetes/endpoint';
import { startKubelet } from '../../lib/agent/kubernetes/kubelet';
import { nodeStatus } from '../../lib/agent/member/status';
import { keys, newBackupId } from '../../lib/protocol/layout';
import type { DrillReport } from '../../lib/protocol/reports';
import { redact } from '../../lib/redact';
import { Bucket } from '../../lib/store/bucket/bucket';
import { fakeHost, identity, workerConfig } from './fixtures';

const vote = (index: number, lost: boolean): Vote => ({
  formatVersion: 1,
  member: `m${index}`,
  address: `10.0.0.${index}`,
  generation: 1,
  lost,
});

describe('etcd membership', () => {
  const members = parseMembers(
    [
      'fd422379fda50e48, started, m1, https://10.0.0.1:2380, https://10.0.0.1:2379, false',
      '2, started, m2, https://10.0.0.2:2380, https://10.0.0.2:2379, false',
      '3, started, m3, https://10.0.0.3:2380, https://10.0.0.3:2379, false',
      '4, started, m4, https://10.0.0.4:2380, https://10.0.0.4:2379, false',
      '5, unstarted, , https://10.0.0.5:2380, , true\n',
    ].join('\n'),
  );

  test("a blank member removes its old self, a failed join and others' lost data, but not one that is only down", () => {
    const dead = deadMembers(
      members,
      '10.0.0.1',
      [vote(1, true), vote(3, true), vote(4, false)],
      new Set(['10.0.0.2']),
    );
    expect(dead.map(({ id }) => id)).toEqual(['fd422379fda50e48', '3', '5']);
  });

  test('a first member that never came is removed, unless it has come meanwhile', () => {
    const absent = parseMembers('6, started, m6, https://10.0.0.6:2380, , false');
    expect(deadMembers(absent, '10.0.0.1', [], new Set())).toEqual(absent);
    expect(deadMembers(absent, '10.0.0.1', [], new Set(['10.0.0.6']))).toEqual([]);
  });

  test('a member that answers is not removed on the word of an old record', () => {
    expect(deadMembers(members.slice(1, 4), '10.0.0.1', [vote(3, true)], new Set(['10.0.0.3']))).toEqual([]);
  });

  test.each([
    [[], true],
    [[true], true],
    [[true, false], true],
    [[true, false, false], false],
    [[true, true, false], true],
    [[true, true, false, false, false], false],
  ])('with volumes lost as %j, the majority is lost: %s', (lost, expected) => {
    expect(isMajorityLost(lost.map((each, index) => vote(index, each)))).toBe(expected);
  });
});

describe('retention', () => {
  const now = new Date('2026-06-10T00:00:00Z');
  const id = (hoursAgo: number) => newBackupId('demo-abc123', new Date(now.getTime() - hoursAgo * 3_600_000));
  const expired = (complete: number[], unfinished: number[], drill?: Partial<DrillReport>) => {
    const objects = [
      keys.backupStore('demo-abc123'),
      ...complete.map((age) => keys.backup(id(age), 'manifest.json')),
      ...[...complete, ...unfinished].map((age) => keys.backup(id(age), 'snapshot.db.gz')),
    ];
    return expiredBackups(backupsIn(objects.map((key) => ({ key }))), 86_400, drill as DrillReport, now).map(
      (each) => each.id,
    );
  };

  test('old backups go, and so do uploads that were cut short', () => {
    expect(expired([1, 23, 25], [0.1, 2])).toEqual([id(25), id(2)]);
  });
  test('the newest stays however old, and an unfinished upload does not count as it', () => {
    expect(expired([50, 60], [0.1])).toEqual([id(60)]);
  });
  test('the last one that passed a drill stays, and all stay after a failed drill', () => {
    expect(expired([1, 50, 60], [], { ok: true, backupId: id(60) })).toEqual([id(50)]);
    expect(expired([1, 50, 60], [], { ok: false, backupId: id(1) })).toEqual([]);
  });
});

test("the API's name replaces its old addresses and leaves other lines alone", () => {
  const once = hostsWith('127.0.0.1 localhost\n# api.example\n', ['10.0.0.1', '10.0.0.2']);
  expect(hostsWith(once, ['10.0.0.2'])).toBe('127.0.0.1 localhost\n# api.example\n10.0.0.2 api.slipway.internal\n');
});

test('a kubelet gets its taints as text, and only the labels that it may set', async () => {
  const startedWith = jest.fn();
  const labels = { team: 'a', 'node.kubernetes.io/pool': 'b', 'node-role.kubernetes.io/gpu': '', 'x.k8s.io/y': 'c' };
  const config = workerConfig({ labels, taints: ['spot=no:NoSchedule', 'gpu:NoExecute'] });
  const agent = agentContext(fakeHost({ startKubelet: startedWith }), identity, config, new Bucket('unused'));
  await startKubelet(agent);

  expect(Object.keys(startedWith.mock.calls[0][0].labels)).toEqual([
    'team',
    'node.kubernetes.io/pool',
    'slipway.io/group',
    'slipway.io/labels-from',
  ]);
  expect(parse(await agent.files.text(paths.kubeletConfig), { version: '1.1' })).toMatchObject({
    clusterDNS: ['100.64.0.10'],
    providerID: `aws:///us-east-1a/${identity.instanceId}`,
    registerWithTaints: [
      { key: 'spot', value: 'no', effect: 'NoSchedule' },
      { key: 'gpu', effect: 'NoExecute' },
    ],
  });
});

const NO_CNI = 'container runtime network not ready: NetworkReady=false reason:NetworkPluginNotReady';
test.each([
  ['False', NO_CNI, true],
  ['False', `[PLEG is not healthy, ${NO_CNI}]`, false],
  ['Unknown', 'Kubelet stopped posting node status.', false],
])('a node that is Ready=%s with "%s" lacks only a network: %s', (status, message, expected) => {
  const node = { metadata: { name: 'n' }, spec: {}, status: { conditions: [{ type: 'Ready', status, message }] } };
  expect(nodeStatus(node)).toMatchObject({ ready: false, reason: message, lacksOnlyNetwork: expected });
});

test.each([
  ['token abcdef.0123456789abcdef here', '0123456789abcdef'],
  ['-----BEGIN EC PRIVATE KEY-----\nMHcCAQEE', 'MHcCAQEE'],
  ['MHcCAQEE\n-----END PRIVATE KEY-----\nrest', 'MHcCAQEE'],
  ['client-key-data: LS0tLS1CRUdJTiBFQyBQUklW', 'BFQyBQUklW'],
  ['Authorization: Bearer eyJhbGc.eyJzdWI.c2ln', 'c2ln'],
  ['https://me:hunter2@mirror/x', 'hunter2'],
  ['{"SecretAccessKey": "wJalr/XUtn"} PASSWORD=hunter2', /wJalr|hunter2/],
])('%j leaves the machine without its secret', (text, secret) => {
  expect(redact(text)).not.toMatch(secret);
});

test('ordinary messages are not changed by the removal of secrets', () => {
  const message = 'Could not list the nodes: secrets "web" not found at https://10.0.0.1:6443, token: none';
  expect(redact(message)).toBe(message);
});
