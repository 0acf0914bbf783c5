import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { runProgram } from '../../lib/agent/base/program';
import { readIdentity } from '../../lib/agent/linux/metadata';
import { AGENT_PATH } from '../../lib/protocol/commands';
import { keys } from '../../lib/protocol/layout';
import { stagedKeys } from '../../lib/protocol/staged';
import { seedOf, userData } from '../../lib/protocol/user-data';
import { companyNetworkOf } from '../../lib/resources/compute/company-network';
import { USER_DATA_BYTES } from '../../lib/resources/compute/launch-template';
import { sha256 } from '../../lib/sha256';
import { ensureShellcheck } from '../../local-cloud/tools';
import { AWKWARD, seed } from '../agent/fixtures';
import { recordOf } from '../support/resources';
import { AGENT, ARN, CAS, GIVEN_KEYS, stubbedMachine } from './stubbed-machine';

test('the seed can be read back, and other user data has none', () => {
  const awkward = { ...seed, mirror: `https://x/${AWKWARD}\nSEED\n$&` };
  expect(seedOf(userData(awkward))).toEqual(awkward);
  expect(seedOf('#!/bin/sh\necho hello\n')).toBeUndefined();
});

test('the stub and the scripts that it writes pass shellcheck', async () => {
  const shellcheck = await ensureShellcheck();
  const { root } = await stubbedMachine();
  expect(await runProgram(shellcheck, ['-'], { input: userData(seed) })).toBe('');
  expect(
    await runProgram(shellcheck, ['--external-sources', join(root, 'opt/slipway/fetch'), join(root, AGENT_PATH)]),
  ).toBe('');
});

test('the stub fetches the agent with a signed request, and the launcher then runs it', async () => {
  const { root, signed, fetch } = await stubbedMachine();
  await fetch();
  await fetch();

  expect(signed.map(({ path }) => path)).toEqual([`/${seed.agentKey}`]);
  expect(signed[0]?.headers).toMatchObject({
    authorization: expect.stringMatching(
      /^AWS4-HMAC-SHA256 Credential=ASIAX\/\d{8}\/us-east-1\/s3\/.*x-amz-content-sha256.*x-amz-security-token/,
    ),
    'x-amz-security-token': 't/+=',
  });
  expect(await runProgram(join(root, AGENT_PATH), ['boot'])).toBe(`node ${AGENT} boot in us-east-1\n`);
  expect(readFileSync(join(root, 'systemctl.log'), 'utf8')).toMatch(
    /enable .*slipway-boot[\s\S]*try-restart .*amazon-ssm-agent/,
  );
});

test.each([
  ['whole', 0],
  ['damaged', 2],
  ['absent', 2],
])('where the staged Node.js is %s, its maker is asked %d times, and the agent runs', async (staged, times) => {
  const { root, signed, asked, fetch } = await stubbedMachine({ staged });
  await fetch();

  expect(signed.map(({ path }) => path)).toContain(`/${stagedKeys.node(process.arch === 'x64' ? 'amd64' : 'arm64')}`);
  expect(asked.filter((path) => path.startsWith('/nodejs.org/'))).toHaveLength(times);
  expect(await runProgram(join(root, AGENT_PATH), ['boot'])).toContain(AGENT);
});

test("what the boot says also goes to the machine's console", async () => {
  const { root } = await stubbedMachine();
  const unit = readFileSync(join(root, 'etc/systemd/system/slipway-boot.service'), 'utf8');
  expect(unit).toMatch(/^StandardOutput=journal\+console$/m);
});

test('an agent with the wrong hash is fetched again, and the wait is reported', async () => {
  const { root, signed, fetch } = await stubbedMachine({ badAgents: 15 });
  await fetch();

  const report = signed.find(({ path }) => path === `/${keys.boot(seed.clusterId, ARN)}`);
  expect(JSON.parse(report?.body ?? '')).toMatchObject({
    instanceId: 'i-0abc',
    role: 'worker',
    status: 'running',
    waitingFor: expect.stringMatching(/the agent.*did NOT match/),
  });
  expect(readFileSync(join(root, 'opt/slipway/agent.js'), 'utf8')).toBe(AGENT);
});

test('with keys, an endpoint and an identity file in its environment, nothing asks for metadata', async () => {
  const { root, url, signed, asked, document, fetch } = await stubbedMachine({ badAgents: 15 });
  const env = {
    AWS_EC2_METADATA_DISABLED: 'true',
    AWS_ENDPOINT_URL: `${url}/aws`,
    ...GIVEN_KEYS,
    SLIPWAY_IDENTITY_FILE: join(root, 'identity.json'),
  };
  writeFileSync(env.SLIPWAY_IDENTITY_FILE, JSON.stringify(document));
  await fetch(env);

  expect(new Set(signed.map(({ path }) => path))).toEqual(
    new Set([seed.agentKey, keys.boot(seed.clusterId, ARN)].map((key) => `/aws/${seed.bucket}/${key}`)),
  );
  expect(signed[0]?.headers.authorization).toContain('Credential=GIVEN/');
  expect(await readIdentity(env)).toMatchObject({ instanceId: 'i-0abc', arn: ARN });
  expect(asked.filter((path) => path.startsWith('/latest'))).toEqual([]);
});

test("a mirror's address stays text in the shell", async () => {
  const { root, url } = await stubbedMachine({ mirrorPath: `/${AWKWARD}` });
  const value = await runProgram('sh', ['-c', `. ${root}/etc/slipway/environment; printf %s "$NODE_URL"`]);
  expect(value.startsWith(`${url}/${AWKWARD}/nodejs.org/dist/v24.`)).toBe(true);
  expect(existsSync(join(root, 'opt/slipway/fetched'))).toBe(false);
});

test('the agent learns who it is through IMDSv2', async () => {
  const { url } = await stubbedMachine();
  const expected = { instanceId: 'i-0abc', zone: 'us-east-1a', address: '10.0.0.5', arn: ARN };
  expect(await readIdentity({ AWS_EC2_METADATA_SERVICE_ENDPOINT: url })).toEqual(expected);
  await expect(
    readIdentity({ AWS_EC2_METADATA_SERVICE_ENDPOINT: url, AWS_EC2_METADATA_DISABLED: 'true' }),
  ).rejects.toThrow(/only on EC2/);
});

test("it trusts the company's CAs only by their checksum, and gives the proxy to the services that need it", async () => {
  const network = { trustedCas: [sha256(CAS)], proxy: 'http://127.0.0.1:1', noProxy: '127.0.0.1,.example.com' };
  const { root, fetch, signed } = await stubbedMachine({ network, badAgents: 1 });
  await fetch();
  const read = (path) => readFileSync(join(root, path), 'utf8');
  expect(signed.filter(({ path }) => path.includes('/trusted-cas/'))).toHaveLength(2);
  for (const path of ['etc/slipway/trusted-cas/company.crt', 'usr/local/share/ca-certificates/slipway.crt'])
    expect(read(path)).toBe(`${CAS}\n`);
  expect(read('trusted')).toBe('');
  expect(read('etc/slipway/proxy')).toContain(`https_proxy='${network.proxy}'\nno_proxy='${network.noProxy}'`);
  for (const unit of ['containerd', 'kubelet', 'amazon-ssm-agent'])
    expect(read(`etc/systemd/system/${unit}.service.d/slipway-proxy.conf`)).toContain('/etc/slipway/proxy');
});

test("the longest mirror and proxy settings and the most CAs fit in EC2's user data", () => {
  const noProxy = Array.from({ length: 50 }, (_, index) => `${index}`.padEnd(19, 'x'));
  const network = { proxy: { url: `http://${'p'.repeat(250)}:65535`, noProxy }, mirror: `https://${'m'.repeat(500)}` };
  const trustedCas = Array.from({ length: 10 }, (_, index) => `upload://${sha256(`${index}`)}`);
  const { spec } = recordOf({ network, trustedCas });
  const told = companyNetworkOf({ spec, resolved: { cidrs: ['10.0.0.0/16'], agentFeatures: ['company-network'] } });
  expect(userData({ ...seed, ...told, mirror: network.mirror }).length).toBeLessThan(USER_DATA_BYTES);
});
