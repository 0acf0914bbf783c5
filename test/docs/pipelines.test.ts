// The manual's script for a pull request's cluster runs as it stands, and the cluster expires.
import { execFile } from 'node:child_process';
import { readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { parse } from 'yaml';
import { built } from '../../lib/package-root';
import { ensureCondaPackages } from '../../local-cloud/tools';
import { startFleet } from '../support/fleet';
import { accountOf, clusterNow, expectAccount, http, purge, until } from '../support/workflows';

const [, section] = readFileSync(join(__dirname, '../../docs/pipelines.md'), 'utf8').split('## A cluster for each');
const [, script] = /```sh\n(.*?)```/s.exec(section);

test("a pull request's cluster is made once, gives a kubeconfig, and goes when its time is up", async () => {
  const [fleet, tools] = await Promise.all([startFleet({ timeScale: 10 }), ensureCondaPackages('jq', ['jq'])]);
  try {
    const before = await accountOf(fleet);
    symlinkSync(built('bin/slipway.js'), join(fleet.home, 'slipway'));
    const keys = { AWS_ACCESS_KEY_ID: 'test', AWS_SECRET_ACCESS_KEY: 'test', AWS_SESSION_TOKEN: 'test' };
    const env = { ...fleet.env, ...keys, AWS_REGION: fleet.region, API_URL: fleet.apiUrl, PR: '7', RUN: 'run-1' };
    const PATH = [fleet.home, join(tools, 'bin'), process.env.PATH].join(':');
    const run = () => promisify(execFile)('bash', ['-c', script], { cwd: fleet.home, env: { ...env, PATH } });

    const { stdout } = await run();
    const { endpoint, createdAt, expiresAt } = await clusterNow(fleet, 'pr-7');
    expect(stdout).toContain(expiresAt);
    expect(Date.parse(expiresAt) - Date.parse(createdAt)).toBe(8 * 3_600_000);
    expect(parse(readFileSync(join(fleet.home, 'kubeconfig.yaml'), 'utf8')).clusters[0].cluster.server).toBe(endpoint);
    await run();
    expect(await fleet.operations('pr-7')).toHaveLength(1);

    await fleet.setInRecord('pr-7', 'createdAt', new Date(Date.now() - 9 * 3_600_000).toISOString());
    await fleet.sweep();
    await until(async () => (await http(fleet, 'GET', '/clusters/pr-7')).status === 404);
    await purge(fleet, 'pr-7');
    await expectAccount(fleet, before);
  } finally {
    await fleet.stop();
  }
}, 300_000);
