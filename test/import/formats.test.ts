import { convert, eksctl, kubify, openshift, refusal } from './support';

describe('eksctl', () => {
  test('a group is public unless it says otherwise, and the defaults are those of eksctl', async () => {
    const { spec } = await convert(
      eksctl({
        nodeGroups: [
          { name: 'Wéb_1', desiredCapacity: 4 },
          { name: 'db', privateNetworking: true },
        ],
      }),
    );
    expect(spec.network).toMatchObject({ cidr: '192.168.0.0/16', egress: 'single-nat', serviceCidr: '10.100.0.0/16' });
    expect(spec.controlPlane.count).toBe(3);
    expect(spec.workers[0]).toMatchObject({
      name: 'web-1',
      min: 4,
      max: 4,
      instanceTypes: ['m5.large'],
      volumeSize: 80,
    });
    expect(spec.workers[0].subnets).toEqual(['public-eu-west-1a', 'public-eu-west-1b', 'public-eu-west-1c']);
    expect(spec.workers[1].subnets).toBeUndefined();
  });

  test('no groups stay none', async () => {
    expect((await convert(eksctl())).spec.workers).toEqual([]);
  });

  test('subnets without a zone go by id, and one without an id gets a note', async () => {
    const vpc = {
      id: 'vpc-1',
      subnets: { public: { one: { id: 'subnet-1' } }, private: { two: { cidr: '10.0.0.0/24' } } },
    };
    const { spec, note } = await convert(eksctl({ vpc, nodeGroups: [{ name: 'a', subnets: ['one', 'two'] }] }));
    expect(spec.network.subnetIds).toEqual(['subnet-1']);
    expect(spec.workers[0].subnets).toEqual(['subnet-1']);
    expect(note('vpc.subnets.private.two').message).toMatch(/needs its id/);
  });

  test('both forms of taints are read', async () => {
    const nodeGroups = [
      { name: 'a', taints: { gpu: 'true:NoSchedule', bare: ':NoExecute' } },
      { name: 'b', taints: [{ key: 'gpu', value: true, effect: 'NoSchedule' }] },
    ];
    const { spec } = await convert(eksctl({ nodeGroups }));
    expect(spec.workers.map(({ taints }) => taints)).toEqual([
      ['gpu=true:NoSchedule', 'bare:NoExecute'],
      ['gpu=true:NoSchedule'],
    ]);
  });

  test('rights are carried, and never widened', async () => {
    const principalARN = 'arn:aws:iam::123456789012:role/dev';
    const policy = (name, namespaces) => ({
      policyARN: `arn:aws:eks::aws:cluster-access-policy/${name}`,
      accessScope: { type: 'namespace', namespaces },
    });
    const accessPolicies = [policy('AmazonEKSEditPolicy', ['web']), policy('AmazonEKSClusterAdminPolicy', ['dev-*'])];
    const { spec } = await convert(
      eksctl({
        accessConfig: { accessEntries: [{ principalARN, accessPolicies }] },
        iamIdentityMappings: [{ arn: principalARN, groups: ['system:nodes'] }],
        iam: { serviceAccounts: [{ metadata: { name: 'app' }, attachPolicyARNs: ['arn:aws:iam::aws:policy/X'] }] },
      }),
    );
    expect(spec.access).toEqual([{ principal: principalARN, role: 'edit', namespaces: ['web'], groups: [] }]);
    expect(spec.iam.serviceAccounts).toEqual([
      { namespace: 'default', name: 'app', policyArns: ['arn:aws:iam::aws:policy/X'] },
    ]);
  });

  test.each([
    [{ clusterEndpoints: { publicAccess: false, privateAccess: true } }, { loadBalancer: 'internal' }],
    [{ clusterEndpoints: { privateAccess: 'yes' } }, { loadBalancer: 'both' }],
    [{ publicAccessCIDRs: ['192.0.2.7/24'] }, { loadBalancer: 'public', allowedCidrs: ['192.0.2.0/24'] }],
  ])('%j gives %j', async (vpc, api) => {
    expect((await convert(eksctl({ vpc }))).spec.api).toMatchObject(api);
  });
});

describe('OpenShift', () => {
  test("the least file gets the installer's defaults", async () => {
    expect((await convert(openshift())).spec).toMatchObject({
      network: { podCidr: '10.128.0.0/14', serviceCidr: '172.30.0.0/16' },
      dns: { provider: 'route53', zone: 'example.com', name: 'api.shop.example.com' },
      controlPlane: { count: 3, volumeSize: 120 },
      workers: [{ name: 'worker', min: 3, max: 3 }],
    });
  });

  test('zones directly under controlPlane are reported with their path, and where they belong', async () => {
    const { spec, note } = await convert(openshift({ controlPlane: { zones: ['eu-west-1a'], replcas: 1 } }));
    expect(note('controlPlane.zones').message).toContain('controlPlane.platform.aws.zones');
    expect(note('controlPlane.replcas').message).toContain('"replicas"');
    expect(spec.controlPlane.zones).toBeUndefined();
  });

  test('a private cluster keeps its subnets and zone, and a pool overrides the default platform', async () => {
    const { spec } = await convert(
      openshift(
        { publish: 'Internal', compute: [{ name: 'worker', platform: { aws: { type: 'c5.large' } } }] },
        {
          subnets: ['subnet-1'],
          hostedZone: 'Z1',
          defaultMachinePlatform: { type: 'r5.large', rootVolume: { kmsKeyARN: 'alias/k' } },
        },
      ),
    );
    expect(spec).toMatchObject({
      network: { subnetIds: ['subnet-1'] },
      api: { loadBalancer: 'internal' },
      dns: { zone: 'Z1', private: true },
      controlPlane: { instanceType: 'r5.large', volumeKmsKeyId: 'alias/k' },
      workers: [{ instanceTypes: ['c5.large'], volumeKmsKeyId: 'alias/k' }],
    });
    expect(spec.network.cidr).toBeUndefined();
  });
});

describe('Kubify', () => {
  test('maps, blocks, comments and heredocs are read', async () => {
    const { spec } = await convert(
      kubify(`/* count = 9 */\nmaster { count = "3" }\nworker = {\n  count = 2 // two\n  flavor_name = "c5.large"\n}
dns = { dns_type = "route53", hosted_zone_id = "Z1", domain_name = "shop.example.com" }
addons = { "dashboard" = {} }\nnotes = <<EOF \nworker_count = 5\nEOF`),
    );
    expect(spec).toMatchObject({
      network: { cidr: '10.250.0.0/16', zones: ['eu-west-1b'], podCidr: '10.241.128.0/17' },
      dns: { zone: 'Z1', name: 'api.shop.example.com' },
      controlPlane: { count: 3 },
      workers: [{ min: 2, instanceTypes: ['c5.large'] }],
      addons: [{ name: 'dashboard' }],
    });
  });

  test('a syntax error has its line', async () => {
    expect(await refusal(kubify('worker = {'))).toMatch(/line \d: this is not valid HCL/);
    expect(await refusal(kubify(`a = ${'['.repeat(9999)}`))).toMatch(/nested deeper/);
  });
});
