import { stringify } from 'yaml';
import { convert, kops, kopsCluster, kopsGroup, refusal } from './support';

test("kOps' defaults that differ from ours are written out, with a comment", async () => {
  const { spec, yaml } = await convert(kops());
  expect(spec).toMatchObject({
    region: 'eu-west-1',
    network: { cidr: '172.20.0.0/16', egress: 'nat', cni: 'cilium' },
    dns: { provider: 'route53' },
    controlPlane: { count: 1, volumeSize: 64, image: 'ubuntu-24.04' },
    workers: [{ name: 'nodes', min: 2, max: 2, volumeSize: 128, subnets: ['inner'] }],
    iam: { ecrPull: false },
  });
  expect(yaml).toContain("volumeSize: 128 # the source tool's default");
});

test('old and new spellings give the same cluster', async () => {
  const old = [kopsCluster(), kopsGroup('cp', 'Master'), kopsGroup('nodes', 'Node')];
  const imported = await convert(old.map((document) => ({ ...document, apiVersion: 'kops/v1alpha2' })));
  expect(imported.cluster).toEqual((await convert(kops())).cluster);
});

test('every document is read, in any order, and empty ones are skipped', async () => {
  const file = (documents) =>
    `---\n# only a comment\n---\n${documents.map((each) => stringify(each)).join('---\n')}---\n`;
  const { cluster } = await convert(file(kops()));
  expect((await convert(file(kops().reverse()))).cluster).toEqual(cluster);
  expect((await convert(file(kops({}, { maxSize: 7 })))).spec.workers[0].max).toBe(7);
  expect(await refusal(file([...kops(), ['a list']]))).toMatch(/line \d+: document 5 cannot be used/);
  expect(await refusal(file([...kops(), { ...kopsGroup('x', 'Node'), kind: 'InstanceGruop' }]))).toMatch(/document 5/);
  expect(await refusal([...kops(), kopsGroup('nodes', 'Node')])).toMatch(/file3.*given twice/);
  expect(await refusal([...kops(), kopsCluster({}, 'other')])).toMatch(/second Cluster/);
  expect(await refusal(kops().slice(1))).toMatch(/there is no Cluster/);
  const extra = await convert(file([...kops(), { apiVersion: 'v1', kind: 'ConfigMap' }]));
  expect(extra.note('file0, document 5').action).toBe('dropped');
});

test('--region moves zone for zone, and leaves an image id behind', async () => {
  const { spec, note } = await convert(kops({}, { image: 'ami-0123456789abcdef0' }), { region: 'us-east-2' });
  expect(spec.region).toBe('us-east-2');
  expect(spec.network.subnets.map(({ zone }) => zone)).toEqual(['us-east-2a', 'us-east-2a']);
  expect(spec.workers[0].image).toBe('al2023');
  expect(note('spec.subnets').message).toMatch(/from eu-west-1 to us-east-2/);
  expect((await convert(kops({}, { image: 'ami-0123456789abcdef0' }))).spec.workers[0].image).toMatch(/^ami-/);
});

test.each([
  ['m3.medium', 't3.medium'],
  ['t2.small', 't3.medium'],
  ['m6g.medium', 't4g.medium'],
  ['m3.large', 'm5.large'],
  ['c3.8xlarge', 'c5.9xlarge'],
  ['t3.small', 't3.small'],
])('a member of type %s gets %s', async (machineType, expected) => {
  const { spec, note } = await convert(kops({}, {}, { machineType }));
  expect(spec.controlPlane.instanceType).toBe(expected);
  expect(note('InstanceGroup/cp.spec.machineType')?.action).toBe(machineType === expected ? undefined : 'changed');
});

test('what a cluster borrows is carried', async () => {
  const profile = 'arn:aws:iam::123456789012:instance-profile/nodes';
  const { spec } = await convert(
    kops(
      {
        networkID: 'vpc-1',
        subnets: [
          { name: 'inner', zone: 'eu-west-1a', type: 'Private', id: 'subnet-1', egress: 'nat-1' },
          { name: 'utility-eu-west-1b', type: 'Utility', id: 'subnet-2' },
        ],
        api: { loadBalancer: { type: 'Internal', additionalSecurityGroups: ['sg-1'] } },
        dnsZone: 'Z123',
        topology: { dns: { type: 'Private' } },
        etcdClusters: [
          { name: 'main', etcdMembers: [{ encryptedVolume: true, kmsKeyId: 'alias/etcd', volumeSize: 30 }] },
        ],
      },
      { iam: { profile }, additionalSecurityGroups: ['sg-2'] },
    ),
  );
  expect(spec).toMatchObject({
    network: {
      vpcId: 'vpc-1',
      subnets: [
        { id: 'subnet-1', egress: 'nat-1' },
        { zone: 'eu-west-1b', type: 'public' },
      ],
    },
    api: { loadBalancer: 'internal', securityGroups: ['sg-1'] },
    dns: { zone: 'Z123', private: true },
    controlPlane: { etcdVolume: { size: 30, kmsKeyId: 'alias/etcd' } },
    workers: [{ instanceProfile: profile, securityGroups: ['sg-2'] }],
  });
});

test('mixed instances, volumes, files, flags and add-ons are carried', async () => {
  const { spec } = await convert(
    kops(
      {
        metricsServer: { enabled: true },
        addons: [{ manifest: 's3://bucket/addons/ingress/v1.2.yaml' }],
        kubelet: { maxPods: 50, evictionHard: 'memory.available<200Mi', kubeReserved: { cpu: '100m', memory: '1Gi' } },
        kubeAPIServer: {
          oidcIssuerURL: 'https://id.example.com',
          oidcClientID: 'k',
          enableAdmissionPlugins: ['AlwaysPullImages', 'PodSecurityPolicy'],
        },
        fileAssets: [{ name: 'a', path: '/etc/a', roles: ['Node'], isBase64: true, content: btoa('hello') }],
      },
      {
        minSize: 10,
        mixedInstancesPolicy: { instances: ['m5.large', 'm5a.large'], onDemandAboveBase: 0 },
        rollingUpdate: { maxSurge: '25%' },
        kubelet: { maxPods: 60 },
        volumes: [{ device: '/dev/xvdd', size: 20 }],
        volumeMounts: [{ device: '/dev/xvdd', path: '/data' }],
      },
    ),
  );
  expect(spec.workers[0]).toMatchObject({
    instanceTypes: ['m5.large', 'm5a.large'],
    spot: true,
    rollingUpdate: { maxSurge: 3 },
    volumes: [{ size: 20, mountPath: '/data' }],
    files: [{ path: '/etc/a', content: 'hello' }],
    kubelet: {
      extraArgs: {
        'max-pods': '60',
        'eviction-hard': 'memory.available<200Mi',
        'kube-reserved': 'cpu=100m,memory=1Gi',
      },
    },
  });
  expect(spec.controlPlane.files).toEqual([]);
  expect(spec.api.oidc).toEqual({ issuerUrl: 'https://id.example.com', clientId: 'k' });
  expect(spec.api.extraArgs).toEqual({ 'enable-admission-plugins': 'NodeRestriction,AlwaysPullImages' });
  expect(spec.addons.map(({ name }) => name)).toEqual(['metrics-server', 'ingress']);
});

test('a range that cannot be carried never opens the API to everyone', async () => {
  for (const kubernetesApiAccess of [['2001:db8::/32'], [], undefined])
    expect((await convert(kops({ kubernetesApiAccess }))).spec.api.allowedCidrs).toEqual([]);
  expect(await refusal(kops({ api: { loadBalancer: { type: 'Intrnal' } } }))).toMatch(/one of Public, Internal/);
});

test('a gateway that cannot be carried is not replaced by a NAT gateway', async () => {
  const subnets = [{ name: 'inner', zone: 'eu-west-1a', type: 'Private', egress: 'tgw-1' }];
  expect((await convert(kops({ subnets }))).spec.network.egress).toBe('external');
  expect(await refusal(kops({ subnets }), { strict: true })).toMatch(/subnets\[0\].egress: this egress setting/);
});

test('members that differ get a note, and an even number of them is raised', async () => {
  const { spec, note } = await convert([...kops(), kopsGroup('cp2', 'Master', { machineType: 'c5.large' })]);
  expect(spec.controlPlane).toMatchObject({ count: 3, instanceType: 'm5.large' });
  expect(note('InstanceGroup/cp2.spec.machineType').action).toBe('dropped');
});

test('pod and service ranges follow from nonMasqueradeCIDR, unless that overlaps the VPC', async () => {
  const { spec } = await convert(kops({ nonMasqueradeCIDR: '10.64.0.0/12' }));
  expect(spec.network).toMatchObject({ podCidr: '10.72.0.0/13', serviceCidr: '10.64.0.0/15' });
  const shared = await convert(kops({ nonMasqueradeCIDR: '172.20.0.0/16' }));
  expect(shared.spec.network.podCidr).toBe('100.96.0.0/11');
  expect(shared.note('spec.nonMasqueradeCIDR').action).toBe('changed');
});

test.each([
  ['v1.34.0', '1.34'],
  ['1.34.2', '1.34.2'],
])('version %s gives %s', async (kubernetesVersion, expected) => {
  expect((await convert(kops({ kubernetesVersion }))).spec.kubernetesVersion).toBe(expected);
});

test('a gossip cluster has no DNS', async () => {
  expect((await convert(kopsCluster({}, 'shop.k8s.local'))).spec.dns.provider).toBe('none');
});
