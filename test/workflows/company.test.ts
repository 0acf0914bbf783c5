// Groups' fields, the controllers' roles and records, and what a stack must allow, on modelled machines.
import { IAM } from '@aws-sdk/client-iam';
import { SecretsManager } from '@aws-sdk/client-secrets-manager';
import { keys } from '../../lib/protocol/layout';
import { expectSettled, type Fleet, startFleet, withWorkers } from '../support/fleet';
import { step } from '../support/story';
import { apply, clusterNow, groupOf, purge, specOf, until } from '../support/workflows';

jest.setTimeout(600_000);

let fleet: Fleet;
beforeAll(async () => {
  fleet = await startFleet({ timeScale: 10 });
});
afterAll(() => fleet?.stop());

const problemsOf = async (name, spec) =>
  (await fleet.plan(name, spec)).problems.map((each) => `${each.path}: ${each.message}`);

test("a group's tags, On-Demand share, root volume and target groups are made, changed and taken away", async () => {
  const { ec2, elbv2, autoScaling } = fleet.aws;
  const specWith = (group) => withWorkers([{ name: 'web', ...group }]);
  const mixed = { min: 3, spot: true, onDemand: { base: 1, percent: 50 }, volumeIops: 4000, volumeThroughput: 500 };
  const instances = async () => Promise.all((await fleet.ids('groups', 'web')).map(fleet.instance));
  const tagsOf = ({ Tags }) => Object.fromEntries(Tags.map(({ Key, Value }) => [Key, Value]));
  const targetGroup = async (Name, VpcId, TargetType = 'instance') =>
    (await elbv2.createTargetGroup({ Name, VpcId, TargetType, Protocol: 'TCP', Port: 30080 })).TargetGroups[0]
      .TargetGroupArn;
  let arns: string[];

  await step('the create', async () => {
    await apply(fleet, 'groups', specWith({ ...mixed, tags: { team: 'web' } }));
    const machines = await instances();
    expect(machines.map((each) => each.InstanceLifecycle === 'spot').sort()).toEqual([false, false, true]);
    expect(machines.map((each) => tagsOf(each).team)).toEqual(['web', 'web', 'web']);
    const { LaunchTemplateId } = (await groupOf(fleet, 'groups', 'web')).MixedInstancesPolicy.LaunchTemplate
      .LaunchTemplateSpecification;
    const [version] = (await ec2.describeLaunchTemplateVersions({ LaunchTemplateId })).LaunchTemplateVersions;
    expect(version.LaunchTemplateData.BlockDeviceMappings[0].Ebs).toMatchObject({ Iops: 4000, Throughput: 500 });
    expect(tagsOf(await groupOf(fleet, 'groups', 'control-plane-1')).team).toBeUndefined();
    arns = await Promise.all(['ours', 'by-hand'].map((name) => targetGroup(name, machines[0].VpcId)));
    arns.push(await targetGroup('by-address', machines[0].VpcId, 'ip'));
  });

  await step('a target group is checked, and attached with no machine replaced', async () => {
    const missing = arns[0].replace('ours', 'none');
    expect(await problemsOf('groups', specWith({ targetGroupArns: [arns[2], missing] }))).toEqual([
      expect.stringMatching(/targetGroupArns\[0\]: .* has targets of type ip/),
      expect.stringMatching(/targetGroupArns\[1\]: .* does not exist/),
    ]);
    const spec = specWith({ ...mixed, tags: { team: 'web' }, targetGroupArns: [arns[0]] });
    expect((await fleet.plan('groups', spec)).machines).toEqual([]);
    await apply(fleet, 'groups', spec);
    expect((await groupOf(fleet, 'groups', 'web')).TargetGroupARNs).toEqual([arns[0]]);
    await expectSettled(fleet, 'groups', spec);
  });

  await step('what leaves the spec goes, and what was added by hand stays', async () => {
    const { AutoScalingGroupName } = await groupOf(fleet, 'groups', 'web');
    await autoScaling.attachLoadBalancerTargetGroups({ AutoScalingGroupName, TargetGroupARNs: [arns[1]] });
    const tag = { ResourceId: AutoScalingGroupName, ResourceType: 'auto-scaling-group', PropagateAtLaunch: false };
    await autoScaling.createOrUpdateTags({ Tags: [{ ...tag, Key: 'theirs', Value: 'x' }] });
    const spec = specWith({ ...mixed, min: 1, onDemand: undefined, volumeType: 'io2', volumeThroughput: undefined });
    expect((await fleet.plan('groups', spec)).machines).toContainEqual(
      expect.objectContaining({ action: 'replace', reason: 'a change of volumes, tags, onDemand' }),
    );
    await apply(fleet, 'groups', spec);
    const group = await groupOf(fleet, 'groups', 'web');
    expect([group.TargetGroupARNs, tagsOf(group).team, tagsOf(group).theirs]).toEqual([[arns[1]], undefined, 'x']);
    expect(await instances()).toMatchObject([{ InstanceLifecycle: 'spot' }]);
    await expectSettled(fleet, 'groups', spec);
  });

  for (const TargetGroupArn of arns) await elbv2.deleteTargetGroup({ TargetGroupArn });
  await purge(fleet, 'groups');
});

test("the controllers get roles, statements keep to their boundary, and a delete takes only external-dns's own records", async () => {
  const { route53 } = fleet.aws;
  const iam = new IAM(fleet.aws.config);
  const { HostedZone } = await route53.createHostedZone({ Name: 'example.com', CallerReference: 'company' });
  const HostedZoneId = HostedZone.Id.split('/').at(-1);
  const records = async () =>
    (await route53.listResourceRecordSets({ HostedZoneId })).ResourceRecordSets.map(
      ({ Name, Type }) => `${Type} ${Name}`,
    ).sort();
  const statements = [{ Effect: 'Allow', Action: 'sqs:*', Resource: '*' }];
  const PolicyDocument = JSON.stringify({ Version: '2012-10-17', Statement: statements });
  const boundary = (await iam.createPolicy({ PolicyName: 'pods', PolicyDocument })).Policy.Arn;
  const addons = [
    { name: 'aws-load-balancer-controller' },
    { name: 'cert-manager', values: { replicaCount: 2 } },
    { name: 'external-dns', values: { env: [{ name: 'MINE', value: '1' }] } },
  ];
  const specWith = (account, listed = addons) =>
    withWorkers([{ name: 'default' }], {
      dns: { provider: 'route53', zone: 'example.com' },
      addons: listed,
      iam: { serviceAccounts: [{ namespace: 'web', name: 'app', ...account }] },
    });
  const roles = async () => {
    const { Roles } = await iam.listRoles({});
    return Roles.filter(({ Path }) => /\/addons-\w+\/pods\/$/.test(Path));
  };
  const appRole = async () => {
    const { RoleName } = (await roles()).find((role) => role.RoleName.includes('web-app'));
    const { Role } = await iam.getRole({ RoleName });
    return [
      Role.PermissionsBoundary.PermissionsBoundaryArn,
      (await iam.listRolePolicies({ RoleName })).PolicyNames.sort(),
    ];
  };
  const empty = await records();
  let id: string;

  await step('statements need a boundary that the stack allows for them', async () => {
    const long = Array(50).fill({ ...statements[0], Resource: `arn:aws:sqs:*:*:${'q'.repeat(200)}` });
    for (const [account, problem] of [
      [{ statements }, 'statements: the stack does not allow statements without a permissionsBoundary'],
      [
        { statements, permissionsBoundary: 'arn:aws:iam::aws:policy/AdministratorAccess' },
        'does not allow statements within',
      ],
      [{ statements, permissionsBoundary: fleet.stack.boundaryArn }, 'does not allow statements within'],
      [{ statements, permissionsBoundary: `${boundary}x` }, 'does not exist'],
      [{ statements: long, permissionsBoundary: boundary }, "over IAM's limit"],
    ]) {
      expect(await problemsOf('addons', specWith(account))).toEqual([expect.stringContaining(problem)]);
    }
  });

  await step('the create', async () => {
    const spec = specWith({ statements, permissionsBoundary: boundary });
    ({ clusterId: id } = await apply(fleet, 'addons', spec));
    expect(await appRole()).toEqual([boundary, ['slipway', 'slipway-statements']]);
    const requests = await Promise.all((await fleet.list(keys.commandRequest(id, '').slice(0, -5))).map(fleet.read));
    const sent = requests.find(({ args }) => args.set === 'cluster').args.addons;
    const values = addons.map((addon) => sent.find(({ name }) => name === addon.name).source.values);
    expect(values).toMatchObject([
      { clusterName: id, vpcId: expect.stringMatching(/^vpc-/) },
      { replicaCount: 2, crds: { enabled: true } },
      { txtOwnerId: id, env: [{ name: 'EXTERNAL_DNS_ZONE_ID_FILTER', value: HostedZoneId }, { name: 'MINE' }] },
    ]);
    const annotated = values.flatMap(({ serviceAccount }) => Object.values(serviceAccount.annotations));
    expect((await roles()).map(({ Arn }) => Arn)).toEqual(expect.arrayContaining(annotated));
    await expectSettled(fleet, 'addons', spec);
  });

  const plain = (Name, Type, Value, more = {}) => ({ Name, Type, TTL: 60, ResourceRecords: [{ Value }], ...more });
  const mark = (type, name, owner, more = {}) =>
    plain(
      `external-dns-${type}.${name}`,
      'TXT',
      `"heritage=external-dns,external-dns/owner=${owner},external-dns/resource=service/a/b"`,
      more,
    );
  const AliasTarget = { DNSName: 'web.elb.amazonaws.com', HostedZoneId: 'Z35SXDOTRQ7X7K', EvaluateTargetHealth: true };
  const weighted = (SetIdentifier) => ({ SetIdentifier, Weight: 1 });
  const theirs = [
    plain('example.com', 'TXT', '"v=spf1 -all"'),
    plain('by-hand.example.com', 'A', '192.0.2.1'),
    ...[plain('other.example.com', 'A', '192.0.2.2'), mark('a', 'other.example.com', `${id}x`)],
    plain('both.example.com', 'A', '192.0.2.3', weighted('green')),
    mark('a', 'both.example.com', 'green', weighted('green')),
  ];
  const ours = [
    ...[{ Name: 'example.com', Type: 'A', AliasTarget }, mark('cname', 'example.com', id)],
    ...[{ Name: 'example.com', Type: 'AAAA', AliasTarget }, mark('aaaa', 'example.com', id)],
    ...[plain('*.example.com', 'CNAME', 'example.org'), mark('cname', '*.example.com', id)],
    ...[
      plain('both.example.com', 'A', '192.0.2.4', weighted('blue')),
      mark('a', 'both.example.com', id, weighted('blue')),
    ],
    mark('cname', 'by-hand.example.com', id),
    ...Array.from({ length: 160 }, (_, n) => [
      plain(`s${n}.example.com`, 'A', '192.0.2.5'),
      mark('a', `s${n}.example.com`, id),
    ]).flat(),
  ];
  const Changes = [...theirs, ...ours].map((ResourceRecordSet) => ({ Action: 'CREATE', ResourceRecordSet }));
  await route53.changeResourceRecordSets({ HostedZoneId, ChangeBatch: { Changes } });

  await step(
    'statements go before their boundary does, and a removed add-on loses its role but not its records',
    async () => {
      const [before, from] = [await records(), fleet.calls().length];
      await apply(fleet, 'addons', specWith({ statements: [] }, []));
      expect(await appRole()).toEqual([fleet.stack.boundaryArn, ['slipway']]);
      const actions = fleet
        .calls()
        .slice(from)
        .map(({ action }) => action);
      expect(actions.indexOf('DeleteRolePolicy')).toBeLessThan(actions.indexOf('PutRolePermissionsBoundary'));
      expect(await roles()).toHaveLength(1);
      expect(await records()).toEqual(before);
    },
  );

  await step('the delete', async () => {
    await purge(fleet, 'addons');
    expect(await records()).toEqual([...empty, ...theirs.map(({ Name, Type }) => `${Type} ${Name}.`)].sort());
    expect(await roles()).toEqual([]);
  });
});

test("a registry's secret must be allowed, exist and be named in full, and no function reads it", async () => {
  const secrets = new SecretsManager(fleet.aws.config);
  const { ARN } = await secrets.createSecret({ Name: 'registry', SecretString: '{}' });
  const problemsWith = (secretArn) => problemsOf('secrets', { registries: [{ host: 'r.example.com', secretArn }] });
  expect(await problemsWith(ARN)).toEqual([]);
  for (const [arn, problem] of [
    [ARN.replace('123456789012', '210987654321'), '--allowed-secrets'],
    [ARN.replace('us-east-1', 'eu-west-1'), 'is not in us-east-1'],
    [ARN.replace('registry', 'other'), 'does not exist'],
    [ARN.slice(0, -7), `write ${ARN}`],
  ]) {
    expect(await problemsWith(arn)).toEqual([expect.stringContaining(problem)]);
  }
  expect(fleet.calls().filter(({ action }) => action === 'GetSecretValue')).toEqual([]);
});

test('preflight names the VPC endpoints that a cluster without egress lacks', async () => {
  const { ec2 } = fleet.aws;
  const { VpcId } = (await ec2.createVpc({ CidrBlock: '10.9.0.0/16' })).Vpc;
  const zone = 'us-east-1a';
  const { SubnetId } = (await ec2.createSubnet({ VpcId, CidrBlock: '10.9.0.0/20', AvailabilityZone: zone })).Subnet;
  const [{ RouteTableId }] = (await ec2.describeRouteTables({ Filters: [{ Name: 'vpc-id', Values: [VpcId] }] }))
    .RouteTables;
  const endpoint = (service, more) =>
    ec2.createVpcEndpoint({ VpcId, ServiceName: `com.amazonaws.us-east-1.${service}`, ...more });
  const missing = async (network = {}, rest = {}) => {
    const { notes } = await fleet.plan('closed', {
      network: { vpcId: VpcId, egress: 'external', subnets: [{ id: SubnetId, zone }], ...network },
      api: { loadBalancer: 'internal' },
      ...rest,
    });
    return [...notes.join().matchAll(/com\.amazonaws\.us-east-1\.(\w+)/g)].map(([, service]) => service);
  };

  expect(await missing()).toEqual(['s3', 'ssm', 'ssmmessages', 'ec2', 'elasticloadbalancing']);
  await endpoint('s3', { VpcEndpointType: 'Gateway', RouteTableIds: [RouteTableId] });
  await endpoint('ssm', { VpcEndpointType: 'Interface', SubnetIds: [SubnetId], PrivateDnsEnabled: true });
  await endpoint('ec2', { VpcEndpointType: 'Interface', SubnetIds: [SubnetId], PrivateDnsEnabled: false });
  await until(async () => !(await missing()).includes('s3'), 30);
  expect(await missing({}, { addons: [{ name: 'cluster-autoscaler' }] })).toEqual([
    'ssmmessages',
    'ec2',
    'elasticloadbalancing',
    'autoscaling',
  ]);
  const proxy = { url: 'http://proxy.example.com:3128' };
  expect(await missing({ proxy })).toEqual([]);
  expect(await missing({ proxy: { ...proxy, noProxy: ['ec2.us-east-1.amazonaws.com'] } })).toEqual(['ec2']);
});

test('every 202 has a Location, at which what it started can be polled', async () => {
  const follow = async (method, path, body?) => {
    const reply = await fetch(fleet.apiUrl + path, { method, body: JSON.stringify(body) });
    const { id } = await reply.json();
    const location = reply.headers.get('location');
    expect([path, reply.status, location.startsWith(fleet.apiUrl)]).toEqual([path, 202, true]);
    await until(async () => {
      const now = await (await fetch(location)).json();
      return now.id === id && now.status === 'succeeded';
    });
  };
  await follow('POST', '/clusters', {
    ...specOf('polled', withWorkers([])),
    metadata: { name: 'polled', labels: { a: 'b' } },
  });
  expect((await clusterNow(fleet, 'polled')).issuerUrl).toMatch(/^https:/);
  await follow('POST', '/clusters/polled/backups');
  await follow('POST', '/sweep');
  await follow('POST', '/clusters/_/rollouts', { waves: ['a=b'], updateImage: true, soak: '0s' });
  await follow('DELETE', '/clusters/polled?purge=true');
});
