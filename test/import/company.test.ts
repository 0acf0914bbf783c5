// Proxies, add-ons, statements and groups' fields in other tools' files.
import { convert, eksctl, kops, kopsCluster, openshift, refusal } from './support';

const TARGETS = 'arn:aws:elasticloadbalancing:eu-west-1:123456789012:targetgroup/web/73e2d6bc24d8a067';
const STATEMENT = { Effect: 'Allow', Action: ['s3:GetObject'], Resource: `arn:aws:s3:::b/\${aws:username}/*` };
const dropped = ({ notes }) => notes.filter(({ action }) => action === 'dropped').map(({ path }) => path);
const GROUP = {
  spot: true,
  onDemand: { base: 2, percent: 90 },
  tags: { team: 'web' },
  volumeType: 'io2',
  volumeIops: 5000,
  targetGroupArns: [TARGETS],
};

test('a kOps group keeps its On-Demand share, tags, root volume and target groups', async () => {
  const imported = await convert(
    kops(
      { networkID: 'vpc-1' },
      {
        mixedInstancesPolicy: { instances: ['m5.large'], onDemandBase: 2, onDemandAboveBase: 90 },
        cloudLabels: { team: 'web' },
        rootVolumeType: 'io2',
        rootVolumeIops: 5000,
        externalLoadBalancers: [{ targetGroupArn: TARGETS }, { loadBalancerName: 'classic' }],
      },
      { rootVolumeThroughput: 500 },
    ),
  );
  expect(imported.spec).toMatchObject({ workers: [GROUP], controlPlane: { volumeType: 'gp3', volumeThroughput: 500 } });
  expect(dropped(imported)).toEqual(['InstanceGroup/nodes.spec.externalLoadBalancers[1].loadBalancerName']);
});

test('so does an eksctl group', async () => {
  const instancesDistribution = {
    instanceTypes: ['m5.large'],
    onDemandBaseCapacity: 2,
    onDemandPercentageAboveBaseCapacity: 90,
  };
  const group = { name: 'web', instancesDistribution, tags: { team: 'web' }, volumeType: 'io2', volumeIOPS: 5000 };
  const imported = await convert(eksctl({ nodeGroups: [{ ...group, targetGroupARNs: [TARGETS] }] }));
  expect([imported.spec.workers, dropped(imported)]).toMatchObject([[GROUP], []]);
  expect(imported.note('nodeGroups[0].targetGroupARNs[0]').message).toContain('only in its own VPC');
});

test('a speed that the volume cannot have is dropped with the reason', async () => {
  const { spec, note } = await convert(kops({}, { rootVolumeType: 'gp2', rootVolumeIops: 500 }));
  expect([spec.workers[0].volumeType, spec.workers[0].volumeIops]).toEqual(['gp2', undefined]);
  expect(note('InstanceGroup/nodes.spec.rootVolumeIops').message).toContain('cannot be set for gp2');
});

test("kOps's proxy, add-ons and inline policies are carried, and its proxy's password is not", async () => {
  const input = kops({
    egressProxy: {
      httpProxy: { host: 'proxy.corp', port: 3128, password: 'hunter2' },
      excludes: 'corp.example, 10.0.0.0/8,a:1',
    },
    certManager: { enabled: true, defaultIssuer: 'acme' },
    awsLoadBalancerController: { enabled: true },
    externalDns: { provider: 'external-dns' },
    iam: {
      serviceAccountExternalPermissions: [
        { name: 'app', namespace: 'web', aws: { inlinePolicy: JSON.stringify([STATEMENT]) } },
      ],
    },
  });
  const imported = await convert(input);
  expect(imported.spec).toMatchObject({
    network: { proxy: { url: 'http://proxy.corp:3128', noProxy: ['corp.example', '10.0.0.0/8'] } },
    addons: [
      { name: 'cert-manager', values: { ingressShim: { defaultIssuerName: 'acme' } } },
      { name: 'aws-load-balancer-controller' },
      { name: 'external-dns', enabled: true },
    ],
    iam: { serviceAccounts: [{ name: 'app', statements: [STATEMENT] }] },
  });
  expect(dropped(imported)).toEqual(['spec.egressProxy.httpProxy.password', 'spec.egressProxy.excludes']);
  expect(JSON.stringify(imported)).not.toContain('hunter2');
  expect(await refusal(input, { strict: true })).toContain('this egress setting would be dropped');
});

test("OpenShift's proxy is carried without its password", async () => {
  const url = 'http://me:hunter2@proxy.corp:3128';
  const imported = await convert(openshift({ proxy: { httpProxy: url, httpsProxy: url, noProxy: '.corp.example' } }));
  expect(imported.spec.network.proxy).toEqual({ url: 'http://proxy.corp:3128', noProxy: ['.corp.example'] });
  expect(JSON.stringify(imported)).not.toContain('hunter2');
});

test("eksctl's policies for controllers become add-ons, and its inline ones statements", async () => {
  const withAddonPolicies = { autoScaler: true, certManager: true, externalDNS: true, xRay: true, efs: false };
  const serviceAccounts = [
    { metadata: { name: 'lb', namespace: 'kube-system' }, wellKnownPolicies: { awsLoadBalancerController: true } },
    { metadata: { name: 'app' }, attachPolicy: { Version: '2012-10-17', Statement: [STATEMENT] } },
    { metadata: { name: 'odd' }, attachPolicy: { Statement: [STATEMENT, { ...STATEMENT, Resource: { Ref: 'B' } }] } },
  ];
  const imported = await convert(
    eksctl({ nodeGroups: [{ name: 'a', iam: { withAddonPolicies } }], iam: { serviceAccounts } }),
  );
  expect(imported.spec.addons.map(({ name, enabled }) => [name, enabled])).toEqual([
    ['cluster-autoscaler', true],
    ['cert-manager', true],
    ['external-dns', false],
    ['aws-load-balancer-controller', true],
  ]);
  expect(imported.spec.iam.serviceAccounts).toMatchObject([{ name: 'app', statements: [STATEMENT] }]);
  expect(dropped(imported)).toEqual([
    'nodeGroups[0].iam.withAddonPolicies.xRay',
    'iam.serviceAccounts[2].attachPolicy',
    'iam.serviceAccounts[2]',
  ]);
});

test('what the source tool supplies unasked, and what becomes wider, gets a note', async () => {
  const managedNodeGroups = [{ name: 'cards', instanceType: 'g4dn.xlarge' }];
  const { notes, note } = await convert(
    eksctl({ managedNodeGroups, vpc: { clusterEndpoints: { publicAccess: false, privateAccess: true } } }),
  );
  expect(note('managedNodeGroups[0].instanceType').message).toMatch(/drivers.*device plugin/);
  expect(note('vpc.clusterEndpoints').message).toContain('wider than before');
  expect(notes.map(({ message }) => message).join()).toMatch(/vpc-cni unasked.*metrics-server unasked/);
  expect((await convert(openshift({ publish: 'Internal' }))).note('publish').message).toContain('wider than before');
});

test('a kOps cluster with no subnets is refused, with all that is wrong', async () => {
  const hollow = { ...kopsCluster(), spec: { pools: [{ name: 'web' }], sshAccess: ['0.0.0.0/0'] } };
  const message = await refusal(hollow, { strict: true });
  for (const part of [
    'spec.subnets: is required',
    'no InstanceGroup',
    'spec.pools: this key is unknown',
    'spec.sshAccess',
  ]) {
    expect(message).toContain(part);
  }
});

test("a key that lacks its first word is known, and a component's configuration is not called an add-on", async () => {
  const scheduler = { apiVersion: 'kubescheduler.config.k8s.io/v1', kind: 'KubeSchedulerConfiguration' };
  const { note } = await convert([...kops({}, { volumeSize: 25 }), scheduler]);
  expect(note('InstanceGroup/nodes.spec.volumeSize').message).toContain('"rootVolumeSize"');
  expect(note('file3, document 1').message).toMatch(/controlPlane\.files.*scheduler\.extraArgs\.config/);
});
