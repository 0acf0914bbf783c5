import { execFile } from 'node:child_process';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

let folder: string;
beforeEach(() => {
  folder = mkdtempSync(join(tmpdir(), 'slipway-report-'));
});
afterEach(() => rmSync(folder, { recursive: true }));

const report = () => readFileSync(join(folder, 'report.md'), 'utf8');
const check = (...args) =>
  new Promise<{ status: unknown; stderr: string }>((resolve) => {
    execFile(
      process.execPath,
      [join(__dirname, '../../scripts/test-aws.mjs'), '--local', '--report', join(folder, 'report.md'), ...args],
      { maxBuffer: 2 ** 26 },
      (error, _stdout, stderr) => resolve({ status: error?.code ?? 0, stderr }),
    );
  });

test('the check for real accounts states the account and the cost, and does nothing unasked', async () => {
  const { status, stderr } = await check('--machines', 'modelled');
  expect(status).toBe(1);
  expect(stderr).toMatch(/account 123456789012, region us-east-1.*\$0\.\d\d an hour/s);
  expect(stderr).not.toContain('$ slipway deploy');
}, 300_000);

test("with a new account's five vCPUs it makes nothing, and names the quota", async () => {
  writeFileSync(join(folder, 'quotas.json'), '{"L-1216C47A": 5}');
  const { status, stderr } = await check('--yes', '--machines', 'modelled', '--quotas', join(folder, 'quotas.json'));
  expect(status).toBe(1);
  expect(report()).toMatch(/quotas \| failed .* it needs 8, and 0 of 5 are in use \(ec2 quota L-1216C47A\)/);
  expect(stderr).not.toContain('$ slipway deploy');
}, 300_000);

test('it takes real etcd through every operation in the local cloud, and claims nothing of pods or of AWS', async () => {
  const { status } = await check('--yes', '--instance-type', 'c5.large');
  expect(report()).not.toContain('| failed |');
  for (const name of [
    'permissions',
    'backup',
    'roll',
    'point-in-time',
    'rotation',
    'stop-and-start',
    'no-drift',
    'audit-sees',
    'audit',
    'undeploy',
  ])
    expect(report()).toContain(`| ${name} | passed |`);
  expect(report().match(/The API server accepts its objects/g)).toHaveLength(7);
  expect(report()).toMatch(/schedule-key-deletion .*--key-id arn:aws:kms:/);
  expect(report()).not.toContain('| held |');
  expect(report()).toMatch(/A worker has joined \| \d+, \d+ \| 5, 12.5, 20/);
  expect(status).toBe(0);
}, 2_400_000);

test('it times what takes long, beside the model', async () => {
  const { status } = await check('--yes', '--machines', 'modelled', '--latency', 'aws', '--time-scale', '8');
  expect(report()).not.toContain('| failed |');
  for (const title of ['A NAT gateway is available', 'A load balancer is active'])
    expect(report()).toMatch(new RegExp(`${title} \\| \\d+`));
  expect(status).toBe(0);
}, 1_200_000);
