// A CDK app with a VPC and a cluster, deployed into the local cloud through the CDK's own provider framework.
import { mkdtempSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { CloudFormation } from '@aws-sdk/client-cloudformation';
import { App, DefaultStackSynthesizer, RemovalPolicy, Stack } from 'aws-cdk-lib';
import { Vpc } from 'aws-cdk-lib/aws-ec2';
import { zipSync } from 'fflate';
import { outputOf } from '../../lib/deploy/find';
import { newAuthority } from '../../lib/pki/certificates';
import { Cluster } from '../../lib/stack';
import { QUALIFIER } from '../../local-cloud/assembly';
import { type Fleet, startFleet } from '../support/fleet';
import { step } from '../support/story';
import { apply, clusterNow, http, purge, SMALL, succeed } from '../support/workflows';

jest.setTimeout(900_000);

let fleet: Fleet;
let stacks: CloudFormation;
beforeAll(async () => {
  fleet = await startFleet({ timeScale: 5 });
  stacks = new CloudFormation({ ...fleet.aws.config, maxAttempts: 1 });
});
afterAll(() => fleet?.stop());

async function deployedApiUrl() {
  const [stack] = (await stacks.describeStacks({ StackName: fleet.stack.name })).Stacks;
  return outputOf(stack, 'apiUrl');
}

/** Does what `cdk deploy` does, and gives the outputs. Keep stacks' names short: moto does not shorten those it derives. */
async function deploy(verb: 'createStack' | 'updateStack', StackName: string, propsOf: (stack: Stack) => object) {
  const outdir = mkdtempSync(join(fleet.home, 'app-'));
  const app = new App({ outdir });
  const synthesizer = new DefaultStackSynthesizer({ qualifier: QUALIFIER, generateBootstrapVersionRule: false });
  const stack = new Stack(app, StackName, { synthesizer });
  new Cluster(stack, 'Cluster', { slipway: { apiUrl: await deployedApiUrl() }, ...propsOf(stack) });
  const { template } = app.synth().getStackByName(StackName);

  const Bucket = `cdk-${QUALIFIER}-assets-${fleet.stack.accountId}-${fleet.region}`;
  for (const entry of readdirSync(outdir, { withFileTypes: true }).filter(({ name }) => name.startsWith('asset.'))) {
    const [path, name] = [join(outdir, entry.name), entry.name.slice('asset.'.length)];
    const files = () => readdirSync(path).map((file) => [file, readFileSync(join(path, file))]);
    const [Key, Body] = entry.isFile()
      ? [name, readFileSync(path)]
      : [`${name}.zip`, zipSync(Object.fromEntries(files()))];
    await fleet.aws.s3.putObject({ Bucket, Key, Body });
  }
  await stacks[verb]({ StackName, TemplateBody: JSON.stringify(template), Capabilities: ['CAPABILITY_IAM'] });
  const [{ Outputs }] = (await stacks.describeStacks({ StackName })).Stacks;
  return Object.fromEntries(
    Outputs.map(({ OutputKey, OutputValue }) => [OutputKey.slice('Cluster'.length, -8), OutputValue]),
  );
}

const exists = async (name) => (await http(fleet, 'GET', `/clusters/${name}`)).status === 200;
const BAD = { ...SMALL, workers: [{ instanceTypes: ['t3.enormous'] }] };

test('a cluster beside its VPC is created and updated, and a failed update is rolled back', async () => {
  const caFile = join(fleet.home, 'ca.pem');
  writeFileSync(caFile, (await newAuthority('company')).certificate.replaceAll('\n', '\r\n'));
  const beside =
    (min, rest = {}) =>
    (stack) => ({
      clusterName: 'shop',
      vpc: new Vpc(stack, 'Vpc', { maxAzs: 1 }),
      spec: { workers: [{ min, max: 3, spot: true }], tags: { stack: stack.region }, trustedCas: [caFile], ...rest },
    });

  await step('the create gives its endpoint and issuer', async () => {
    const outputs = await deploy('createStack', 'Shop', beside(1));
    const { phase, endpoint, issuerUrl, spec } = await clusterNow(fleet, 'shop');
    expect([phase, outputs]).toEqual(['ready', { Endpoint: endpoint, IssuerUrl: issuerUrl }]);
    expect(spec).toMatchObject({
      network: { vpcId: expect.stringMatching(/^vpc-/) },
      tags: { stack: 'us-east-1' },
      trustedCas: [expect.stringMatching(/^upload:/)],
    });
  });

  await step('an update is an apply', async () => {
    await deploy('updateStack', 'Shop', beside(2));
    expect(await fleet.ids('shop', 'default')).toHaveLength(2);
  });

  await step('one that fails gives its cause, and is rolled back', async () => {
    const failure = await deploy('updateStack', 'Shop', beside(2, { workers: BAD.workers })).catch(String);
    expect(failure).toMatch(/The update of shop \(operation \S+\) ended as failed\. PreflightFailed: .*t3\.enormous/s);
    expect(failure).not.toContain('rollback failed');
    expect((await clusterNow(fleet, 'shop')).phase).toBe('ready');
  });

  await step('a stopped cluster refuses a change, and lets it be rolled back', async () => {
    await succeed(fleet, 'POST', '/clusters/shop/stop', {});
    const failure = await deploy('updateStack', 'Shop', beside(3)).catch(String);
    expect(failure).toContain('slipway start shop');
    expect(failure).not.toContain('rollback failed');
  });
  await purge(fleet, 'shop');
});

test("a name that is taken fails the deployment and leaves that cluster, unless it is adopted; only its last owner's DESTROY deletes", async () => {
  const { clusterId } = await apply(fleet, 'taken', SMALL);
  const props = (more) => () => ({ clusterName: 'taken', spec: SMALL, ...more });
  const destroy = { removalPolicy: RemovalPolicy.DESTROY };
  await expect(deploy('createStack', 'Clash', props(destroy))).rejects.toThrow("exists, and is not this resource's");
  await expect(deploy('createStack', 'Bad', props({ adopt: true, spec: BAD }))).rejects.toThrow('t3.enormous');

  await deploy('createStack', 'Adopter', props({ adopt: true }));
  await deploy('updateStack', 'Adopter', props({}));
  await stacks.deleteStack({ StackName: 'Adopter' });
  expect(await clusterNow(fleet, 'taken')).toMatchObject({ id: clusterId, phase: 'ready' });

  await deploy('createStack', 'Owner', props({ adopt: true }));
  await deploy('updateStack', 'Owner', props(destroy));
  await deploy('createStack', 'Heir', props({ adopt: true }));
  const stale = deploy('updateStack', 'Owner', props({ ...destroy, labels: { stale: 'yes' } }));
  await expect(stale).rejects.toThrow('Another resource has adopted taken');
  await stacks.deleteStack({ StackName: 'Owner' });
  expect(await clusterNow(fleet, 'taken')).toMatchObject({ id: clusterId, phase: 'ready' });

  await deploy('updateStack', 'Heir', props(destroy));
  await stacks.deleteStack({ StackName: 'Heir' });
  expect(await exists('taken')).toBe(false);
});

test("a setting that the cluster's agent is too old for fails the deployment", async () => {
  const withFlags = (extraArgs) => () => ({
    clusterName: 'aged',
    spec: { ...SMALL, controlPlane: { ...SMALL.controlPlane, scheduler: { extraArgs } } },
  });
  await deploy('createStack', 'Aged', withFlags({}));
  await fleet.setInRecord('aged', 'resolved.agentFeatures', []);
  await expect(deploy('updateStack', 'Aged', withFlags({ 'kube-api-qps': '90' }))).rejects.toThrow(
    /aged is not as the stack says: the cluster's agent is too old for .*scheduler/,
  );
  await purge(fleet, 'aged');
});

test('a create that fails gives its cause, and its cluster is deleted', async () => {
  const failure = deploy('createStack', 'Broken', () => ({ clusterName: 'broken', spec: BAD }));
  await expect(failure).rejects.toThrow(/The create of broken .*PreflightFailed: .*t3\.enormous/s);
  expect(await exists('broken')).toBe(false);
});

test("a stack's delete leaves a cluster that was applied by hand, and one that has since taken its name", async () => {
  await deploy('createStack', 'Late', () => ({
    clusterName: 'reused',
    spec: SMALL,
    removalPolicy: RemovalPolicy.DESTROY,
  }));
  await apply(fleet, 'reused', SMALL);
  await expect(stacks.deleteStack({ StackName: 'Late' })).rejects.toThrow('last applied outside CloudFormation');
  await purge(fleet, 'reused');
  await apply(fleet, 'reused', SMALL);
  await stacks.deleteStack({ StackName: 'Late' });
  expect((await clusterNow(fleet, 'reused')).phase).toBe('ready');
  await purge(fleet, 'reused');
});
