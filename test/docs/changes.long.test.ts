// The manual's table of what replaces or restarts machines is what plans say.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { IAM } from '@aws-sdk/client-iam';
import { KMS } from '@aws-sdk/client-kms';
import { SecretsManager } from '@aws-sdk/client-secrets-manager';
import { newAuthority } from '../../lib/pki/certificates';
import { merged } from '../../lib/spec/merge';
import { type Fleet, startFleet } from '../support/fleet';
import { keeping } from '../support/keeping';
import { apply, clusterNow } from '../support/workflows';

jest.setTimeout(300_000);

const NAME = 'table';
const BASE = {
  kubernetesVersion: '1.33',
  network: { egress: 'public' },
  workers: [
    { name: 'web', min: 1, max: 1 },
    { name: 'other', min: 1, max: 1 },
  ],
};
const MEMBER = 'control-plane-1';
const restart = (words) => [expect.stringMatching(new RegExp(`^restart ${MEMBER}: .*${words}`))];
const replace = (...groups) => groups.map((group) => expect.stringMatching(`^replace ${group}: `));
const EFFECTS = {
  'replaces all machines': replace(MEMBER, 'other', 'web'),
  "replaces that group's machines": replace('web'),
  'replaces the members': replace(MEMBER),
  'restarts etcd': restart('etcd'),
  'restarts the API server': restart('(api|API)'),
  'restarts the controller manager': restart('controller'),
  'restarts the scheduler': restart('scheduler'),
  'touches no machine that stays': [],
};

const [, section] = readFileSync(join(__dirname, '../../docs/machines.md'), 'utf8').split(
  /^### (?:What replaces|Own KMS)/m,
);
const ROWS = [...section.matchAll(/^\| (?:in (.+?): )?(`.+) \| (.+) \|$/gm)].flatMap(
  ([, place = 'the spec', fields, effect]) =>
    [...fields.matchAll(/`(.+?)`/g)].map(([, field]) => [field, place, effect]),
);

let fleet: Fleet;
/** By field, a value that differs from the cluster's. */
let samples;

beforeAll(async () => {
  fleet = await startFleet({ timeScale: 10 });
  await apply(fleet, NAME, BASE);
  const { ec2, elbv2, config } = fleet.aws;
  const { VpcId } = await fleet.instance((await fleet.ids(NAME))[0]);
  const { GroupId } = await ec2.createSecurityGroup({ VpcId, GroupName: 'mine', Description: 'mine' });
  const { TargetGroups } = await elbv2.createTargetGroup({ Name: 'mine', VpcId, Protocol: 'TCP', Port: 80 });
  const { ARN } = await new SecretsManager(config).createSecret({ Name: 'mine', SecretString: '{}' });
  const { KeyMetadata } = await new KMS(config).createKey({});
  const iam = new IAM(config);
  const Statement = [{ Effect: 'Allow', Principal: { Service: 'ec2.amazonaws.com' }, Action: 'sts:AssumeRole' }];
  await iam.createRole({
    RoleName: 'mine',
    AssumeRolePolicyDocument: JSON.stringify({ Version: '2012-10-17', Statement }),
  });
  await iam.createInstanceProfile({ InstanceProfileName: 'mine' });
  await iam.addRoleToInstanceProfile({ InstanceProfileName: 'mine', RoleName: 'mine' });
  const upload = (text) => keeping(fleet).upload(NAME, text);
  const flags = { extraArgs: { v: '3' } };
  samples = {
    kubernetesVersion: '1.34',
    tags: { team: 'shop' },
    trustedCas: [await upload((await newAuthority('company')).certificate)],
    registries: [{ host: 'registry.example.com', secretArn: ARN }],
    'network.proxy': { url: 'http://proxy.example.com:3128' },
    'network.mirror': 'https://mirror.example.com',
    'iam.ecrPull': !(await clusterNow(fleet, NAME)).spec.iam.ecrPull,
    'iam.serviceAccounts': [{ namespace: 'web', name: 'app', statements: [] }],
    image: 'ubuntu-24.04',
    instanceType: 't3.large',
    instanceTypes: ['t3.large', 't3.medium'],
    spot: true,
    onDemand: { percent: 50 },
    volumeSize: 50,
    volumeType: 'gp2',
    volumeIops: 4000,
    volumeThroughput: 250,
    volumeKmsKeyId: KeyMetadata.Arn,
    volumes: [{ size: 1, mountPath: '/data' }],
    instanceProfile: 'mine',
    securityGroups: [GroupId],
    targetGroupArns: [TargetGroups[0].TargetGroupArn],
    labels: { team: 'shop' },
    taints: ['team=shop:NoSchedule'],
    files: [{ path: '/etc/greeting', content: 'hello' }],
    userData: 'echo hello',
    kubelet: flags,
    etcd: { quotaMiB: 4096 },
    controllerManager: flags,
    scheduler: flags,
    'api.extraArgs': flags.extraArgs,
    'api.oidc': { issuerUrl: 'https://login.example.com', clientId: 'kubectl' },
    'api.auditPolicy': await upload(
      '{"apiVersion": "audit.k8s.io/v1", "kind": "Policy", "rules": [{"level": "None"}]}',
    ),
    'api.auditLogs': {},
    'api.loadBalancer': 'both',
    'api.allowedCidrs': ['192.0.2.0/24'],
    dns: { provider: 'external', name: 'api.example.com' },
    min: 0,
    max: 5,
    rollingUpdate: { maxSurge: 2 },
    count: 3,
    addons: [{ name: 'metrics-server' }],
    access: [{ principal: 'arn:aws:iam::123456789012:role/dev', role: 'view' }],
    backup: { every: '1h' },
    autoRepair: { enabled: false },
    lifecycle: { drift: 'repair' },
    etcdVolume: { size: 40 },
    'api.securityGroups': [GroupId],
    schedule: { stop: '0 20 * * 1-5' },
    maintenance: { start: '0 2 * * 6' },
    timeouts: { drain: '20m' },
  };
});
afterAll(() => fleet?.stop());

test('the table has every effect', () => {
  expect(new Set(ROWS.map(([, , effect]) => effect))).toEqual(new Set(Object.keys(EFFECTS)));
});

test.each(ROWS)('a change of %s in %s %s', async (field, place, effect) => {
  const change = field.split('.').reduceRight((value, key) => ({ [key]: value }), samples[field]);
  const over = {
    'the spec': change,
    '`controlPlane`': { controlPlane: change },
    'a worker group': { workers: [{ name: 'web', ...(field === 'onDemand' && { spot: true }), ...change }] },
  }[place];
  const plan = await fleet.plan(NAME, merged(BASE, over, { nameIn: (_path, { name }) => name }));
  expect(plan).toMatchObject({ problems: [], hasChanges: true });
  const machines = plan.machines.map(({ action, group, reason }) => `${action} ${group}: ${reason}`);
  expect(machines.sort()).toEqual(EFFECTS[effect]);
});
