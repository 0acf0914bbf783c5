// `slipway diagnose` against failed creates, through the deployed functions, on modelled machines.

import { execFileSync } from 'node:child_process';
import { statSync } from 'node:fs';
import { setMachineFaults } from '../../../local-cloud/machines/faults';
import { type Cloud, startCloud } from '../../support/cloud';
import { step } from '../../support/story';
import {
  accountOf,
  clusterNow,
  ended,
  expectAccount,
  http,
  purge,
  SMALL,
  specOf,
  start,
} from '../../support/workflows';

let cloud: Cloud;
let empty;

beforeAll(async () => {
  cloud = await startCloud({ timeScale: 5 });
  empty = await accountOf(cloud);
}, 300_000);
afterEach(() => cloud.faults());
afterAll(() => cloud?.stop());

const create = async (name, spec) =>
  ended(cloud, await start(cloud, 'POST', '/clusters', specOf(name, { ...SMALL, ...spec })));

async function diagnose(...args) {
  const run = await cloud.cli('diagnose', ...args, '--out', cloud.home, '--json');
  expect(run).toMatchObject({ status: 0 });
  const result = run.json();
  const read = (file = '') =>
    execFileSync('tar', ['-xzOf', result.path, `diagnosis/${file}`], { maxBuffer: 2 ** 26 }).toString();
  return { ...result, read };
}

test('a time-out is traced to the machine that hangs, whatever cannot be gathered or captured', async () => {
  await setMachineFaults(cloud.clients.ssm, [{ kind: 'never-joins', group: 'default' }]);
  await cloud.faults([
    { service: 'ec2', action: 'GetConsoleOutput', error: 'UnauthorizedOperation', status: 403, times: 1000 },
  ]);
  const operation = await create('hung', { timeouts: { bootstrap: '2m' } });
  expect(operation.error.code).toBe('TimedOut');
  expect((await clusterNow(cloud, 'hung')).cost).toMatchObject({ complete: true, monthlyUsd: expect.any(Number) });

  const { source, cause, alsoSeen, gaps, files } = await diagnose('hung');
  expect(source).toBe('live');
  expect(cause).toMatchObject({ code: 'BootUnfinished', message: expect.stringMatching(/of default .* phase join/) });
  expect(alsoSeen.map(({ code }) => code)).toContain('TimedOut');
  expect(gaps).toContainEqual(expect.stringMatching(/console output of i-\w+: UnauthorizedOperation/));
  expect(files).toContain(`machines/${/i-[0-9a-f]+/.exec(cause.message)[0]}/agent.log`);
  expect(files).toContain('at-failure/operation.json');
  expect((await cloud.cli('diagnose', 'hung', '-o', cloud.home)).stdout).toContain(`Likeliest cause: ${cause.message}`);

  await purge(cloud, 'hung');
  await expectAccount(cloud, empty);
  expect(await diagnose('hung')).toMatchObject({ source: 'capture', operation: operation.id, cause });
}, 400_000);

test('a create that was rolled back is explained, and bad requests for its diagnosis are refused', async () => {
  await step(
    'a create whose API server never came up is rolled back to nothing, and can still be explained',
    async () => {
      const message = 'no space left on device; joining with abcdef.0123456789abcdef';
      await setMachineFaults(cloud.clients.ssm, [{ kind: 'phase-fails', phase: 'etcd', message }]);
      const operation = await create('doomed', {
        controlPlane: { userData: ['echo swordfish'] },
        lifecycle: { onFailure: 'delete' },
      });
      expect(operation.status).toBe('failed');
      expect(operation.tasks.filter(({ status }) => status === 'failed')).not.toEqual([]);
      await expectAccount(cloud, empty);

      const { source, cause, files, read, path } = await diagnose('doomed');
      expect(source).toBe('capture');
      expect(cause.message).toMatch(/of control-plane-1 failed in its boot phase etcd: .*no space left/);
      expect(read('SUMMARY.txt').split('\n')[0]).toContain(`Likeliest cause: ${cause.message}`);
      const machine = `machines/${/i-[0-9a-f]+/.exec(cause.message)[0]}`;
      expect(read(`${machine}/agent.log`)).toContain('no space left');
      expect(read(`${machine}/console.log`)).toContain('[modelled]');
      expect(JSON.parse(read(`${machine}/boot.json`)).boot.phases.at(-1).name).toBe('etcd');
      expect(JSON.parse(read('scaling-activities.json'))['control-plane-1']).not.toEqual([]);
      expect(JSON.parse(read('target-health.json'))[0].state).not.toBe('healthy');
      expect(read('execution-1.jsonl')).toContain('Record failure');
      expect(files).toContain('now/execution-2.jsonl');
      expect(read()).not.toMatch(/swordfish|0123456789abcdef/);
      expect(statSync(path).mode & 0o777).toBe(0o600);
    },
  );

  await step('what does not exist, and a path that cannot be written, are refused', async () => {
    expect((await http(cloud, 'POST', '/clusters/never/diagnosis')).body.code).toBe('NoSuchCluster');
    expect((await http(cloud, 'POST', '/clusters/doomed/diagnosis', { operation: 'x' })).body.code).toBe(
      'NoSuchOperation',
    );
    const run = await cloud.cli('diagnose', 'doomed', '--out', `${cloud.callLog}/archive.tar.gz`);
    expect(run).toMatchObject({ status: 2, stderr: expect.stringContaining('Cannot write to') });
  });
}, 520_000);
