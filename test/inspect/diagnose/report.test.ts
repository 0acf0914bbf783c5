import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { archiveOf } from '../../../lib/inspect/diagnose/archive';
import { Collector } from '../../../lib/inspect/diagnose/collector';
import { chooseMachines } from '../../../lib/inspect/diagnose/machines';
import { fitted, packed, reportOf } from '../../../lib/inspect/diagnose/report';
import { captureFailure } from '../../../lib/operations/lifecycle/capture';
import { MAX_CAPTURE_BYTES } from '../../../lib/store/table/captures';

const timedOut = { code: 'TimedOut', message: 'Too slow.', hint: '' };
const operation = {
  executions: [{ workflow: 'apply' }],
  clusterId: 'c',
  kind: 'create',
  status: 'failed',
  committed: true,
  steps: [],
  error: timedOut,
};
const evidence = (fields = {}) => ({
  ...{ record: { id: 'c' }, operation, histories: {}, activities: {}, machines: [], gaps: [] },
  ...fields,
});
const machine = (id, group, boot, logs = {}) => ({ id, group, state: 'InService', boot, logs });
const inPhases = (...names) => ({ status: 'running', phases: names.map((name) => ({ name })) });
const group = (name, ids, desired = ids.length) => ({
  name,
  desired,
  instances: ids.map((id) => ({ id, lifecycleState: 'InService' })),
});
/** Text that does not compress. */
const noise = (seed, lines) =>
  Array.from({ length: lines }, (_, line) => createHash('sha512').update(`${seed} ${line}`).digest('base64')).join(
    '\n',
  );

describe('the likeliest cause', () => {
  const causeOf = (fields) => reportOf(evidence(fields)).cause;

  test('is the member that has got least far, not those that wait for it', () => {
    const machines = [
      machine('i-1', 'default', inPhases('install')),
      machine('i-2', 'control-plane-1', inPhases('install', 'etcd-volume', 'etcd')),
      machine('i-3', 'control-plane-2', inPhases('install', 'etcd-volume')),
    ];
    expect(causeOf({ machines }).message).toMatch(/i-3 of control-plane-2 .* etcd-volume/);
  });

  test('is a silent agent only if its report is known to be missing', () => {
    expect(causeOf({ machines: [machine('i-1', 'default', null)] }).code).toBe('AgentSilent');
    expect(causeOf({ machines: [machine('i-1', 'default', undefined)] })).toEqual(timedOut);
  });

  test('is a failed launch only while the group lacks machines', () => {
    const activities = { default: [{ StatusCode: 'Failed', StatusMessage: 'No capacity here.' }] };
    expect(causeOf({ activities, groups: [group('default', [], 1)] }).message).toContain('No capacity here.');
    expect(causeOf({ activities, groups: [group('default', ['i-1'])] })).toEqual(timedOut);
  });

  test.each([
    ['EtcdSpace', ['Node', 'ControlPlane', 'EtcdSpace']],
    ['ControlPlane', ['Target', 'ApiServer', 'ControlPlane']],
  ])('is the failure %s, as in every other view, and not what follows from it', (code, kinds) => {
    const failures = kinds.map((kind) => ({ kind, message: kind }));
    expect(causeOf({ operation: undefined, validation: { failures } }).code).toBe(code);
  });

  test('is not an update that was refused, when etcd has lost its quorum', () => {
    const refused = { ...operation, kind: 'update', committed: false, error: { ...timedOut, code: 'PreflightFailed' } };
    const failures = ['Node', 'Etcd'].map((kind) => ({ kind, message: kind }));
    expect(causeOf({ record: { id: 'c', readyAt: 'then' }, operation: refused, validation: { failures } }).code).toBe(
      'Etcd',
    );
  });
});

test('of 2,000 machines a few are read: members, the one that is named, and the unready of every group', () => {
  const ids = Array.from({ length: 2000 }, (_, index) => `i-${index}`);
  const groups = [group('control-plane-1', ['i-a']), group('big', ids), group('small', ['i-b'])];
  const statuses = [{ nodes: ids.slice(0, 1000).map((instanceId) => ({ instanceId, ready: true })) }];
  const { chosen, leftOut } = chooseMachines(
    { groups, statuses, operation: { error: { message: 'i-1999 hangs' } } },
    [],
  );
  expect(chosen.map(({ id }) => id)).toEqual(expect.arrayContaining(['i-a', 'i-b', 'i-1999', 'i-1000', 'i-0']));
  expect([chosen.length, leftOut]).toEqual([11, 1991]);
});

test('a capture fits an item of the table, keeps the ends of logs, and says what it cut', () => {
  const machines = Array.from({ length: 20 }, (_, index) =>
    machine(`i-${index}`, 'default', undefined, { kubelet: `${noise(index, 700)}\nthe end` }),
  );
  const report = fitted(reportOf(evidence({ machines })), MAX_CAPTURE_BYTES);
  expect(packed(report).length).toBeLessThanOrEqual(MAX_CAPTURE_BYTES);
  expect(report.files['machines/i-19/kubelet.log']).toMatch(/^\[earlier lines left out\]\n.*the end$/s);
  expect(JSON.parse(report.files['operation.json'])).toEqual(operation);
  expect(report.gaps).toEqual([expect.stringContaining('too large')]);
});

test('tar reads the archive, which holds no secret, and no path that a machine chose', () => {
  const spec = {
    userData: ['hush1'],
    files: [{ content: 'hush2' }],
    addons: [{ chart: { values: { any: 'hush3' } } }],
    mirror: 'https://ann:hush4@mirror.example.com',
    extraArgs: { 'oidc-client-secret': 'hush5' },
  };
  const logs = { '../../é': 'aws_secret_access_key = hush6\nexport TOKEN="hush7"\nstill here' };
  const failed = { ...operation, error: { ...timedOut, message: 'password=hush8' } };
  const report = reportOf(
    evidence({ record: { id: 'c', spec }, operation: failed, machines: [machine('i-1', 'a', undefined, logs)] }),
  );
  const tar = (flags) => execFileSync('tar', [flags, '-'], { input: archiveOf('Cluster demo.', report) }).toString();
  expect(tar('-tzf').trim().split('\n')).toEqual(
    ['SUMMARY.txt', 'operation.json', 'cluster.json', 'machines/i-1/boot.json', 'machines/i-1/_______.log'].map(
      (path) => `diagnosis/${path}`,
    ),
  );
  expect(tar('-xzOf')).toMatch(/^Likeliest cause: password=\[removed\].*still here$/s);
  expect(tar('-xzOf')).not.toContain('hush');
});

test('a read that never ends becomes a gap', async () => {
  const collector = new Collector(0.05);
  expect(await collector.attempt('Target health', () => new Promise(() => {}))).toBeUndefined();
  expect(collector.gaps).toEqual(['Target health: no answer in time']);
});

test('a capture that cannot be stored does not stop the operation from closing', async () => {
  // There is no stack here, and so no table.
  await expect(captureFailure({ id: 'c' }, { ...operation, executions: [] })).resolves.toBeUndefined();
});
