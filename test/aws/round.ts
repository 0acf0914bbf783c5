// `npm run test:aws`: one cluster's whole life in a real account, by the CLI, with an audit for leaks.
import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { request } from 'node:https';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { setTimeout as delay } from 'node:timers/promises';
import { STS } from '@aws-sdk/client-sts';
import { parse } from 'yaml';
import { confirm } from '../../lib/cli/confirm';
import { describeStack, outputOf, regionOf } from '../../lib/deploy/find';
import { FALLBACK } from '../../lib/inspect/plan/prices';
import { built } from '../../lib/package-root';
import { leftoversOf } from './audit';

const NAME = 'slipway-check';
/** What a spec with only a name uses. Volumes are priced by the month. */
const USAGE = {
  'instance/t3.medium': 3,
  'nat-gateway': 1,
  'load-balancer': 1,
  'public-address': 2,
  'volume/gp3': 140 / 730,
};

async function slipway(...args: string[]) {
  console.error(`\n$ slipway ${args.join(' ')}`);
  const child = spawn(process.execPath, [built('bin/slipway.js'), ...args, '--json'], {
    stdio: ['ignore', 'pipe', 'inherit'],
  });
  const [printed, [status]] = await Promise.all([text(child.stdout), once(child, 'close')]);
  if (status !== 0) throw new Error(`slipway ${args[0]} ended with status ${status}.`);
  return parse(printed);
}

/** Gives the HTTP status of one request for config maps, through the load balancer. */
async function configMaps(method: string, path: string, body?: object) {
  const { clusters, users } = await slipway('kubeconfig', NAME, '--static');
  const [{ cluster }, { user }] = [clusters[0], users[0]];
  const pem = (data: string) => Buffer.from(data, 'base64');
  const call = request(`${cluster.server}/api/v1/namespaces/default/configmaps${path}`, {
    method,
    headers: { 'content-type': 'application/json' },
    servername: cluster['tls-server-name'],
    ca: pem(cluster['certificate-authority-data']),
    cert: pem(user['client-certificate-data']),
    key: pem(user['client-key-data']),
    signal: AbortSignal.timeout(60_000),
  });
  const [reply] = await once(call.end(JSON.stringify(body)), 'response');
  return reply.resume().statusCode;
}

async function exercise(hasApiServer: boolean) {
  const write = async (name: string) =>
    hasApiServer && assert.equal(await configMaps('POST', '', { metadata: { name } }), 201);
  await slipway('validate', NAME);
  await write('before');
  const backup = await slipway('backup', NAME);
  await write('after');
  await slipway('restore', NAME, '--backup', backup.id, '--yes');
  await slipway('validate', NAME, '--wait', '10m');
  if (!hasApiServer) return console.error('These machines are modelled, so the restored data was not checked.');
  assert.equal(await configMaps('GET', '/before'), 200, 'What was written before the backup is lost.');
  assert.equal(await configMaps('GET', '/after'), 404, 'What was written after the backup is still there.');
}

async function ask(stack: string, region: string, yes: boolean) {
  const { Account, Arn } = await new STS({ region }).getCallerIdentity({});
  const hourly = Object.entries(USAGE).reduce(
    (sum, [product, quantity]) => sum + quantity * FALLBACK.prices[product],
    0,
  );
  const warning = `This deploys the stack ${stack} into account ${Account}, region ${region}, as ${Arn},
and runs a cluster of three machines there until the check ends. At ${FALLBACK.region} prices of ${FALLBACK.date} that costs
$${hourly.toFixed(2)} an hour, plus traffic. The CDK's bootstrap and the stack's KMS key stay, and AWS charges for the key until you delete it.`;
  if (yes) console.error(warning);
  await confirm(warning, 'yes', { yes });
}

async function audit(clusterId: string, bucket: string) {
  let left = await leftoversOf(clusterId, bucket);
  // The listing of tags lags behind deletes.
  for (let poll = 0; poll < 12 && left.length > 0; poll++)
    left = await delay(10_000).then(() => leftoversOf(clusterId, bucket));
  assert.deepEqual(left, [], `These were left behind: ${left.join(', ')}`);
  console.error('\nThe audit found nothing left of the cluster.');
}

async function round(folder: string, stack: string, hasApiServer: boolean, yes: boolean) {
  const region = await regionOf({});
  await ask(stack, region, yes);
  process.env.SLIPWAY_STACK = stack;
  await slipway('deploy', '--yes');
  const bucket = outputOf(await describeStack(stack, region), 'bucket') ?? '';
  const file = join(folder, 'cluster.json');
  // The sweep ends the cluster even if this script is killed.
  writeFileSync(file, JSON.stringify({ metadata: { name: NAME }, spec: { lifecycle: { ttl: '3h' } } }));
  const { clusterId, id } = await slipway('create', '-f', file, '--no-wait');
  try {
    await slipway('operations', NAME, id, '--follow');
    assert.ok((await leftoversOf(clusterId, bucket)).length > 0, 'The audit does not see a running cluster.');
    await exercise(hasApiServer);
  } catch (error) {
    console.error(error.message);
    await slipway('diagnose', NAME).catch(() => undefined);
    throw error;
  } finally {
    await slipway('delete', NAME, '--yes', '--purge');
    await audit(clusterId, bucket);
    await slipway('undeploy', '--yes');
  }
}

async function inLocalCloud(folder: string, yes: boolean, upFlags: string[]) {
  for (const name of Object.keys(process.env)) if (name.startsWith('AWS_')) delete process.env[name];
  Object.assign(process.env, { SLIPWAY_HOME: folder, SLIPWAY_TARGET: 'local', AWS_EC2_METADATA_DISABLED: 'true' });
  try {
    const { awsEndpoint, region, machines } = await slipway('local', 'up', ...upFlags);
    Object.assign(process.env, {
      AWS_ENDPOINT_URL: awsEndpoint,
      AWS_ENDPOINT_URL_S3: awsEndpoint.replace('localhost', '127.0.0.1'),
      AWS_REGION: region,
      AWS_ACCESS_KEY_ID: 'local',
      AWS_SECRET_ACCESS_KEY: 'local',
    });
    // The local cloud serves the API of its first stack only.
    await round(folder, 'Slipway', machines !== 'modelled', yes);
  } finally {
    await slipway('local', 'down');
  }
}

/** With `--local`, other flags go to `slipway local up`. */
export async function checkAccount(args: string[]) {
  const folder = mkdtempSync(join(tmpdir(), 'slipway-check-'));
  const others = args.filter((arg) => arg !== '--yes' && arg !== '--local');
  try {
    if (args.includes('--local')) await inLocalCloud(folder, args.includes('--yes'), others);
    else if (others.length > 0) throw new Error(`Unknown argument ${others[0]}. There are --yes and --local.`);
    else {
      process.env.SLIPWAY_TARGET = 'aws';
      delete process.env.SLIPWAY_API_URL;
      await round(folder, 'SlipwayCheck', true, args.includes('--yes'));
    }
    console.error('\nThe check passed.');
  } catch (error) {
    console.error(`\nThe check did not pass: ${error.message} ${error.hint ?? ''}`);
    process.exitCode = 1;
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}
