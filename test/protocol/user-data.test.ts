import { chmodSync, existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { machine } from 'node:os';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { runProgram } from '../../lib/agent/base/program';
import { readIdentity } from '../../lib/agent/linux/metadata';
import { AGENT_PATH } from '../../lib/protocol/commands';
import { keys } from '../../lib/protocol/layout';
import { seedOf, userData } from '../../lib/protocol/user-data';
import { sha256 } from '../../lib/sha256';
import { ensureShellcheck } from '../../local-cloud/tools';
import { AWKWARD, seed, serve, temporaryFolder } from '../agent/fixtures';

const ARN = 'arn:aws:ec2:us-east-1:123456789012:instance/i-0abc';
const AGENT = 'console.log("agent")';

function program(path: string, script: string) {
  writeFileSync(path, `#!/bin/sh\n${script}\n`);
  chmodSync(path, 0o755);
}

/** Runs the stub with its folders under a temporary one, and with every address that it uses on one local server. */
async function stubbedMachine({ badAgents = 0, mirrorPath = '' } = {}) {
  const root = temporaryFolder();
  for (const folder of ['bin', 'etc/systemd/system', 'opt']) mkdirSync(join(root, folder), { recursive: true });
  program(join(root, 'bin/systemctl'), `echo "$@" >>${root}/systemctl.log`);
  program(join(root, 'bin/sleep'), '');

  const version = /NODE_VERSION='(.+)'/.exec(userData(seed))?.[1];
  const node = `node-v${version}-linux-${machine() === 'x86_64' ? 'x64' : 'arm64'}`;
  mkdirSync(join(root, node, 'bin'), { recursive: true });
  program(join(root, node, 'bin/node'), 'echo "node $(cat "$1") $2 in $AWS_REGION"');
  await runProgram('tar', ['-czf', join(root, 'node.tgz'), '-C', root, node]);
  const archive = readFileSync(join(root, 'node.tgz'));

  const signed: { path: string; headers: Record<string, unknown>; body: string }[] = [];
  const asked: string[] = [];
  const document = {
    accountId: '123456789012',
    instanceId: 'i-0abc',
    region: 'us-east-1',
    availabilityZone: 'us-east-1a',
    privateIp: '10.0.0.5',
  };
  const url = await serve(async (request, response) => {
    const path = decodeURIComponent(request.url ?? '');
    asked.push(path);
    if (path === '/latest/api/token') return response.end('session');
    if (path.startsWith('/latest/') && request.headers['x-aws-ec2-metadata-token'] !== 'session')
      return response.writeHead(401).end();
    if (path.endsWith('/security-credentials/')) return response.end('role');
    if (path.endsWith('/role'))
      return response.end('{\n  "AccessKeyId" : "ASIAX",\n  "SecretAccessKey" : "s/+",\n  "Token" : "t/+="\n}');
    if (path.endsWith('/document')) return response.end(JSON.stringify(document, null, 2));
    if (path.endsWith('/SHASUMS256.txt')) return response.end(`${sha256(archive)}  ${node}.tar.gz\n`);
    if (path.endsWith(`/nodejs.org/dist/v${version}/${node}.tar.gz`)) return response.end(archive);
    signed.push({ path, headers: request.headers, body: await text(request) });
    return response.end(request.method === 'GET' && badAgents-- <= 0 ? AGENT : 'something else');
  });

  const script = userData({ ...seed, agentSha256: sha256(AGENT), mirror: `${url}${mirrorPath}` })
    .replace(/\/(etc\/slipway|etc\/systemd|opt\/slipway|usr\/local\/bin)/g, `${root}$&`)
    .replace(/^(METADATA|BUCKET)_URL=.*$/gm, `$1_URL=${url}`);
  expect(script).not.toMatch(/169\.254|amazonaws/);
  const onEc2 = { AWS_ENDPOINT_URL: '', AWS_ACCESS_KEY_ID: '', AWS_EC2_METADATA_DISABLED: '' };
  const env = { PATH: `${root}/bin:${process.env.PATH}`, no_proxy: '*', ...onEc2 };
  await runProgram('bash', [], { input: script, env });
  const fetch = (more = {}) => runProgram(join(root, 'opt/slipway/fetch'), [], { env: { ...env, ...more } });
  return { root, url, signed, asked, document, fetch };
}

test('the built-in user data uses less than half of the 16,384 bytes allowed', () => {
  expect(Buffer.byteLength(userData({ ...seed, mirror: `https://${'m'.repeat(500)}` }))).toBeLessThan(8192);
});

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
    AWS_ACCESS_KEY_ID: 'GIVEN',
    AWS_SECRET_ACCESS_KEY: 'secret',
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
