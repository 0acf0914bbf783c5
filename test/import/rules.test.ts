// What holds for every format.
import fc from 'fast-check';
import { stringify } from 'yaml';
import { formatPath } from '../../lib/spec/problems';
import { convert, eksctl, kops, kubify, openshift, refusal, sample, withSamples } from './support';

test.each([
  ['1.30', '1.33'],
  ['"1.30"', '1.33'],
  ['v1.30.0', '1.33'],
  ['1.34', '1.34'],
  ['v1.34.3', '1.34.3'],
])('version %s gives "%s"', async (spelt, expected) => {
  const { yaml, note } = await convert(stringify(eksctl({}, { version: 'X' })).replace('X', spelt));
  expect(yaml).toContain(`kubernetesVersion: "${expected}"`);
  if (expected === '1.33') expect(note('metadata.version').message).toMatch(/^1\.30/);
});

test('1.40 is not 1.4, and a number in HCL needs quotes', async () => {
  expect(await refusal(stringify(eksctl({}, { version: 'X' })).replace('X', '1.40'))).toMatch(/1\.40 is not supported/);
  expect(await refusal(kubify('versions = { kubernetes_version = 1.30 }'))).toMatch(/in quotes/);
});

test.each([
  ['Google Cloud', kops({ cloudProvider: 'gce' })],
  ['Azure', openshift({ platform: { azure: { region: '<region>' } } })],
  ['OpenStack', 'cluster_name = "<name>"\nos_region = "x"\n'],
])('a file for %s is refused by that name', async (cloud, input) => {
  expect(await refusal(input)).toContain(cloud);
});

test.each([`\${NAME}`, '<your name>', '{{ .name }}', '"{{ name }}"', '$NAME'])(
  'the placeholder %s is named',
  async (placeholder) => {
    const message = await refusal(stringify(eksctl()).replace('shop', () => placeholder));
    expect(message).toMatch(/^file0: line 4: .*unfilled template/);
    expect(message).toContain(placeholder.replaceAll('"', ''));
  },
);

test('a variable in a script, or a placeholder in what is dropped, is no unfilled template', async () => {
  const { spec } = await convert(eksctl({ nodeGroups: [{ name: 'a', preBootstrapCommands: [`echo \${HOME}`] }] }));
  expect(spec.workers[0].userData).toEqual([`#!/bin/bash\necho \${HOME}\n`]);
  expect((await convert(openshift({ pullSecret: '<yours>' }))).note('pullSecret').action).toBe('dropped');
});

test.each([
  ['access', kops({ sshAccess: ['192.0.2.0/24'] })],
  ['egress', openshift({ proxy: { httpProxy: 'http://proxy' } })],
  ['encryption', eksctl({ secretsEncryption: { keyARN: 'arn' } })],
  ['access', openshift({ pubish: 'Internal' })],
])('--strict fails for a dropped %s setting', async (concern, input) => {
  await convert(input);
  expect(await refusal(input, { strict: true })).toContain(`this ${concern} setting would be dropped`);
});

test('--strict lets other drops pass, and settings that are off', async () => {
  const { notes } = await convert(kops({ channel: 'stable', sshAccess: [], isolateMasters: false }), { strict: true });
  expect(notes.filter(({ action }) => action === 'dropped')).toHaveLength(3);
});

describe('secrets', () => {
  const SECRET = 'hunter2hunter2';
  const scripts = [
    `export DB_PASSWORD=${SECRET}`,
    `docker login -u me -p ${SECRET}`,
    `curl https://me:${SECRET}@example.com`,
  ];

  test.each([
    [openshift({ pullSecret: `{"auths":{"r":{"auth":"${SECRET}"}}}`, proxy: { httpProxy: `http://u:${SECRET}@p` } })],
    [kubify(`aws_secret_key = "${SECRET}"\ndns = { secret_key = "${SECRET}" }\nunknown = "${SECRET}"`)],
    [eksctl({ nodeGroups: [{ name: 'a', preBootstrapCommands: scripts }] }, { tags: { 'db-password': SECRET } })],
    [
      kops({
        fileAssets: [{ name: 'a', isBase64: true, content: btoa(`token: ${SECRET}`) }],
        egressProxy: { httpProxy: { password: SECRET } },
      }),
    ],
  ])('reach neither the output nor the notes (%#)', async (input) => {
    const { cluster, notes, yaml } = await convert(input);
    expect(JSON.stringify([cluster, notes, yaml])).not.toContain(SECRET);
    expect(notes.some(({ action }) => action === 'dropped')).toBe(true);
  });

  test.each([
    `${stringify(openshift())}pullSecret: '{"auths": "${SECRET}"\n`,
    `${stringify(openshift())}pullSecret: "\\${SECRET}"\n`,
    `${stringify(openshift())}pullSecret: @{{${SECRET}}}\n`,
    kubify(`aws_secret_key = "${SECRET}`),
    kubify(`aws_secret_key = "a\${${SECRET} x}"`),
    kubify(`aws_secret_key ${SECRET}`),
    stringify(openshift({ controlPlane: { replicas: SECRET } })),
  ])('do not reach an error (%#)', async (input) => {
    expect(await refusal(input)).not.toContain(SECRET);
  });

  test('a script that fetches its secret is kept', async () => {
    const preBootstrapCommands = [
      'TOKEN=$(aws secretsmanager get-secret-value --secret-id arn:aws:secretsmanager:eu-west-1:1:secret:db)',
    ];
    expect(
      (await convert(eksctl({ nodeGroups: [{ name: 'a', preBootstrapCommands }] }))).spec.workers[0].userData,
    ).toHaveLength(1);
  });
});

const RICH = [
  kops(
    {
      api: { dns: {}, loadBalancer: { type: 'Public' } },
      authorization: { rbac: {} },
      etcdClusters: [{ name: 'main', manager: {}, etcdMembers: [{ name: 'a' }] }],
      topology: { dns: { type: 'Public' } },
      iam: { serviceAccountExternalPermissions: [{ name: 'a', aws: { policyARNs: ['arn:aws:iam::aws:policy/X'] } }] },
      fileAssets: [{ name: 'a', content: 'a' }],
      kubeAPIServer: { eventTTL: '1h' },
      cloudConfig: { awsEBSCSIDriver: { enabled: true } },
      addons: [{ manifest: 'https://example.com/a.yaml' }],
    },
    {
      mixedInstancesPolicy: { instances: ['m5.large'] },
      volumes: [{ device: '/dev/x', size: 9 }],
      rollingUpdate: { maxSurge: 1 },
      kubelet: {},
      instanceMetadata: {},
    },
  ),
  [
    eksctl({
      vpc: {
        nat: { gateway: 'Single' },
        subnets: { private: { 'eu-west-1a': { cidr: '192.168.0.0/24' } } },
        clusterEndpoints: {},
      },
      iam: { serviceAccounts: [{ metadata: { name: 'a' }, attachPolicyARNs: ['arn:aws:iam::aws:policy/X'] }] },
      addons: [{ name: 'metrics-server' }],
      identityProviders: [{ type: 'oidc', issuerURL: 'https://id.example.com', clientID: 'a' }],
      nodeGroups: [
        {
          name: 'a',
          iam: {},
          ssh: {},
          securityGroups: {},
          instancesDistribution: {},
          taints: [{ key: 'a', effect: 'NoExecute' }],
        },
      ],
    }),
  ],
  [
    openshift(
      {
        controlPlane: { platform: { aws: { rootVolume: { size: 50 } } } },
        compute: [{ name: 'worker', replicas: 1, platform: {} }],
        networking: { clusterNetwork: [{ cidr: '10.128.0.0/14' }], machineNetwork: [{ cidr: '10.0.0.0/16' }] },
      },
      { defaultMachinePlatform: { zones: ['eu-west-1a'] } },
    ),
  ],
];

function pathsIn(value, path = []) {
  const children = typeof value === 'object' && value ? Object.entries(value) : [];
  return [
    path,
    ...children.flatMap(([key, child]) => pathsIn(child, [...path, Array.isArray(value) ? Number(key) : key])),
  ];
}
const at = (value, path) => path.reduce((holder, key) => holder[key], value);

test.each(RICH.map((input) => [input]))('a key is noted wherever it is added (%#)', async (input) => {
  const maps = pathsIn(input).filter((path) => at(input, path)?.constructor === Object);
  for (const path of maps.filter((each) => !['private', 'networking'].includes(each.at(-1)) || each.length === 2)) {
    const changed = JSON.parse(JSON.stringify(input));
    at(changed, path).surprise = 1;
    const { notes } = await convert(changed);
    const added = formatPath([...path.slice(1), 'surprise']);
    const dropped = notes
      .filter(({ action }) => action === 'dropped')
      .map((note) => note.path.replace(/^InstanceGroup\/\w+\./, ''));
    expect([added, dropped.some((each) => `${added}.`.startsWith(`${each}.`))]).toEqual([added, true]);
  }
});

test('any value anywhere gives a valid spec or a clear refusal', async () => {
  const junk = fc.constantFrom(
    null,
    '',
    'x',
    'constructor',
    -1,
    1.5,
    true,
    [],
    ['x'],
    [null],
    [[]],
    {},
    { a: {} },
    '::/0',
    '0.0.0.0/0',
    'a\nb',
  );
  await fc.assert(
    fc.asyncProperty(fc.constantFrom(...RICH), fc.nat(), junk, async (input, pick, value) => {
      const paths = pathsIn(input).slice(1);
      const path = paths[pick % paths.length];
      const changed = JSON.parse(JSON.stringify(input));
      at(changed, path.slice(0, -1))[path.at(-1)] = value;
      await convert(changed).catch((error) => expect(error.name === 'SpecError' || error).toBe(true));
    }),
    { seed: 7, numRuns: 200 },
  );
});

withSamples('public files (skipped without the samples)', () => {
  test('a kOps cluster in three zones keeps its shape', async () => {
    const { spec, note } = await convert(sample('kops/ha.yaml'), { region: 'us-east-1' });
    expect(spec).toMatchObject({
      kubernetesVersion: '1.33',
      network: { egress: 'public', cni: 'none' },
      dns: { provider: 'route53', name: 'api.ha.example.com' },
      controlPlane: { count: 3, instanceType: 't3.medium' },
      workers: [{ min: 2, max: 2 }],
    });
    expect(note('InstanceGroup/nodes.spec.image').action).toBe('changed');
  });

  test.each([
    ['kubify/openstack.tfvars', 'OpenStack'],
    ['kubify/aws.tfvars', '<your cluster name>'],
    ['openshift/spoke-install-config.yaml', '<BASE_DOMAIN>'],
    ['openshift/three-zones-template-install-config.yaml', `\${baseDomain}`],
    ['manifests/metrics-server.yaml', 'it is not a kOps manifest'],
  ])('%s is refused, naming %s', async (file, cause) => {
    expect(await refusal(sample(file))).toContain(cause);
  });
});
