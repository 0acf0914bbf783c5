// `npm run test:aws`: one cluster's whole life in a real account, with one report.
import { execFileSync } from 'node:child_process';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join, resolve } from 'node:path';
import { parseArgs } from 'node:util';
import { STS } from '@aws-sdk/client-sts';
import { confirm } from '../../lib/cli/confirm';
import { regionOf } from '../../lib/deploy/find';
import { FALLBACK } from '../../lib/inspect/plan/prices';
import { checksOf } from './checks';
import { NAME, slipway } from './cli';
import { Durations } from './durations';
import { reportOf, summaryOf } from './report';
import { type Result, runChecks } from './runner';

const OPTIONS = {
  yes: { type: 'boolean', default: false },
  local: { type: 'boolean', default: false },
  'instance-type': { type: 'string' },
  report: { type: 'string', default: 'slipway-check.md' },
} as const;

/** What a spec with only a name uses, and a Service's load balancer, which is priced here as the API's. Volumes are priced by the month. */
const USAGE = {
  'instance/t3.medium': 3,
  'nat-gateway': 1,
  'load-balancer': 2,
  'public-address': 3,
  'volume/gp3': 140 / 730,
};

async function ask(stack: string, region: string, yes: boolean) {
  const { Account, Arn } = await new STS({ region }).getCallerIdentity({});
  const hourly = Object.entries(USAGE).reduce(
    (sum, [product, quantity]) => sum + quantity * FALLBACK.prices[product],
    0,
  );
  const warning = `This deploys the stack ${stack} into account ${Account}, region ${region}, as ${Arn},
and runs a cluster of three machines there until the check ends. At ${FALLBACK.region} prices of ${FALLBACK.date} that costs
about $${hourly.toFixed(2)} an hour with t3.medium, plus traffic. The CDK's bootstrap and the stack's KMS key stay, and AWS charges for the key until you delete it.`;
  if (yes) console.error(warning);
  await confirm(warning, 'yes', { yes });
  return Account;
}

function cleanUpOf(stack: string, region: string) {
  const command = (words: string) => `    node dist/bin/slipway.js ${words} --stack ${stack} --region ${region} --yes`;
  return `If this run ends before it has removed the stack, what it made still costs money. Remove it with:

${command(`delete ${NAME} --purge`)}
${command('undeploy')}`;
}

async function round(folder: string, stack: string, machines: string, { yes, report, 'instance-type': instanceType }) {
  const region = await regionOf({});
  const account = await ask(stack, region, yes);
  Object.assign(process.env, { SLIPWAY_STACK: stack, AWS_REGION: region });
  const commit = execFileSync('git', ['describe', '--always', '--dirty'], { encoding: 'utf8' }).trim();
  const heading = `Commit ${commit}, in account ${account}, region ${region}, from ${new Date().toISOString()}.`;
  const [isAws, cleanUp] = [machines === 'aws', cleanUpOf(stack, region)];
  if (isAws) console.error(`\n${cleanUp}`);
  const durations = new Durations();
  const checks = checksOf({ folder, stack, region, machines, instanceType, durations });

  /** The report is renewed after each check, so that a run which is cut short leaves one too. */
  const write = (results: Result[]) => {
    const isFinished = results.length === checks.length;
    writeFileSync(report, reportOf({ heading, isAws, isFinished, cleanUp, results, durations: durations.rows() }));
  };
  write([]);
  const results = await runChecks(checks, async (soFar) => {
    const { name, status, detail } = soFar.at(-1);
    console.error(`\nCheck ${name}: ${status}. ${detail}`);
    write(soFar);
    const isDeployed = soFar.some((each) => each.name === 'deploy' && each.status === 'passed');
    if (status === 'failed' && isDeployed)
      await slipway('diagnose', NAME, '--out', join(dirname(report), `slipway-check-${name}.tar.gz`)).catch(
        () => undefined,
      );
  }).finally(() => durations.stop());
  console.error(`\nThe report is ${resolve(report)}.\n${summaryOf(results, true)}`);
  return results.every(({ status }) => status !== 'failed');
}

async function inLocalCloud(folder: string, options, upFlags: string[]) {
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
    return await round(folder, 'Slipway', machines, options);
  } finally {
    await slipway('local', 'down');
  }
}

function inAccount(folder: string, options) {
  const endpoint = Object.keys(process.env).find((name) => name.startsWith('AWS_ENDPOINT_URL'));
  if (endpoint) throw new Error(`${endpoint} is set, so this might not be AWS. Unset it, or give --local.`);
  process.env.SLIPWAY_TARGET = 'aws';
  delete process.env.SLIPWAY_API_URL;
  return round(folder, 'SlipwayCheck', 'aws', options);
}

/** What follows `--local` goes to `slipway local up`, but for the flags of the check itself. */
export async function checkAccount(args: string[]) {
  const folder = mkdtempSync(join(tmpdir(), 'slipway-check-'));
  try {
    const { values, tokens } = parseArgs({ args, options: OPTIONS, strict: !args.includes('--local'), tokens: true });
    const upFlags = tokens.filter(({ name = '' }) => !(name in OPTIONS)).map(({ index }) => args[index]);
    const passed = await (values.local ? inLocalCloud(folder, values, upFlags) : inAccount(folder, values));
    process.exitCode = passed ? 0 : 1;
  } catch (error) {
    console.error(`\nThe check did not run to its end: ${error.message} ${error.hint ?? ''}`);
    process.exitCode = 1;
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}
