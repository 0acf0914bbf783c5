// The user data, run on this computer against one local server that stands in for the metadata service, S3 and the mirror.
import { chmodSync, mkdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import type { IncomingMessage } from 'node:http';
import { machine } from 'node:os';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { Sha256 } from '@aws-crypto/sha256-js';
import { SignatureV4 } from '@smithy/signature-v4';
import { runProgram } from '../../lib/agent/base/program';
import { userData } from '../../lib/protocol/user-data';
import { sha256 } from '../../lib/sha256';
import { seed, serve, temporaryFolder } from '../agent/fixtures';

const SECRETS = { ASIAX: 's/+', GIVEN: 'wJalrXUtnFEMI/K7MDENG+bPxRfiCY%s\\EXAMPLE' };
export const GIVEN_KEYS = { AWS_ACCESS_KEY_ID: 'GIVEN', AWS_SECRET_ACCESS_KEY: SECRETS.GIVEN };

/** As S3 checks it, with the SDK's signer. Every `x-amz-` header must be signed. */
async function isSignedRightly({ method, url, headers }: IncomingMessage) {
  const [, accessKeyId, names] = /Credential=(\w+)\/.*SignedHeaders=([^,]+)/.exec(headers.authorization ?? '') ?? [];
  if (!accessKeyId) return false;
  const covered = Object.entries(headers).filter(
    ([name]) => names.split(';').includes(name) || name.startsWith('x-amz-'),
  );
  const credentials = { accessKeyId, secretAccessKey: SECRETS[accessKeyId] };
  const signer = new SignatureV4({
    service: 's3',
    region: seed.region,
    credentials,
    sha256: Sha256,
    uriEscapePath: false,
  });
  const signingDate = new Date(`${headers['x-amz-date']}`.replace(/(....)(..)(..)T(..)(..)/, '$1-$2-$3T$4:$5:'));
  const path = decodeURIComponent(url).split('/').map(encodeURIComponent).join('/');
  const request = { method, path, protocol: 'http:', hostname: '', headers: Object.fromEntries(covered) };
  const expected = (await signer.sign(request as never, { signingDate })).headers.authorization;
  return expected.replaceAll(', ', ',') === headers.authorization.replaceAll(', ', ',');
}

export const ARN = 'arn:aws:ec2:us-east-1:123456789012:instance/i-0abc';
export const CAS = 'the certificates';
export const AGENT = 'console.log("agent")';

function program(path: string, script: string) {
  writeFileSync(path, `#!/bin/sh\n${script}\n`);
  chmodSync(path, 0o755);
}

/**
 * Runs the stub with its folders under a temporary one, and with every address that it uses on one local server.
 * With `staged`, the spec has no mirror, and the bucket's Node.js is `whole`, `damaged` or `absent`.
 */
export async function stubbedMachine({ badAgents = 0, mirrorPath = '', curl = '', staged = '', network = {} } = {}) {
  const root = temporaryFolder();
  for (const folder of ['bin', 'etc/systemd/system', 'opt']) mkdirSync(join(root, folder), { recursive: true });
  program(join(root, 'bin/systemctl'), `echo "$@" >>${root}/systemctl.log`);
  program(join(root, 'bin/sleep'), '');
  for (const name of ['update-ca-trust', 'update-ca-certificates'])
    program(join(root, 'bin', name), `touch ${root}/trusted`);
  if (curl) symlinkSync(curl, join(root, 'bin/curl'));

  const version = /NODE_VERSION='(.+)'/.exec(userData(seed))?.[1];
  const node = `node-v${version}-linux-${machine() === 'x86_64' ? 'x64' : 'arm64'}`;
  mkdirSync(join(root, node, 'bin'), { recursive: true });
  program(join(root, node, 'bin/node'), 'echo "node $(cat "$1") $2 in $AWS_REGION"');
  await runProgram('tar', ['-czf', join(root, 'node.tgz'), '-C', root, node]);
  const archive = readFileSync(join(root, 'node.tgz'));

  const signed: { path: string; headers: Record<string, unknown>; body: string }[] = [];
  const asked: string[] = [];
  const refused: string[] = [];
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
    if (!(await isSignedRightly(request))) {
      refused.push(path);
      // The script never gives up, so its next pause ends it.
      program(join(root, 'bin/sleep'), 'kill $PPID');
      return response.writeHead(403).end();
    }
    signed.push({ path, headers: request.headers, body: await text(request) });
    if (path.includes('/trusted-cas/')) return response.end(badAgents-- <= 0 ? CAS : 'a forgery');
    if (path.startsWith('/staged/')) {
      if (staged === 'absent') return response.writeHead(404).end();
      return response.end(staged === 'whole' ? archive : archive.subarray(0, 60));
    }
    return response.end(request.method === 'GET' && badAgents-- <= 0 ? AGENT : 'something else');
  });

  const script = userData({
    ...seed,
    ...network,
    agentSha256: sha256(AGENT),
    mirror: staged ? undefined : `${url}${mirrorPath}`,
  })
    .replace('https://nodejs.org', `${url}/nodejs.org`)
    .replace(/\/(etc\/slipway|etc\/systemd|etc\/pki|usr\/local\/share|opt\/slipway|usr\/local\/bin)/g, `${root}$&`)
    .replace(/^(METADATA|BUCKET)_URL=.*$/gm, `$1_URL=${url}`);
  expect(script).not.toMatch(/169\.254|amazonaws|https:\/\/nodejs/);
  const onEc2 = { AWS_ENDPOINT_URL: '', AWS_ACCESS_KEY_ID: '', AWS_EC2_METADATA_DISABLED: '' };
  const env = { PATH: `${root}/bin:${process.env.PATH}`, no_proxy: '*', ...onEc2 };
  await runProgram('bash', [], { input: script, env });
  const fetch = (more = {}) => runProgram(join(root, 'opt/slipway/fetch'), [], { env: { ...env, ...more } });
  return { root, url, signed, asked, refused, document, fetch };
}
