// The calls in the source of the catalogue's controllers, as their roles make them under the stack's boundary.
import { boundaryStatements } from '../../lib/resources/identity/boundary';
import { policyDocument } from '../../lib/resources/identity/documents';
import { machineRole } from '../../lib/resources/identity/role';
import { serviceAccountRole } from '../../lib/resources/identity/service-account-role';
import { contextOf, recordOf, testStack } from '../support/resources';
import { isAllowed, prefixed, resourceTags } from './judge/check';

const ID = 'demo-aaaa1111';
const ACCOUNT = testStack.accountId;
const PODS = `arn:aws:iam::${ACCOUNT}:policy/pods`;
const stack = { ...testStack, allowed: { ...testStack.allowed, statementBoundaries: [PODS] } };
const resolved = { issuerUrl: 'https://issuer.example.com/x', dns: { name: 'api.demo.example.com', zoneId: 'ZOURS' } };
const clusterOf = (spec, within = stack) => contextOf(recordOf(spec, { id: ID, resolved }), within).cluster;

function asRole({ props }, boundary = policyDocument(boundaryStatements(stack))) {
  const principal = {
    name: props.name,
    accountId: ACCOUNT,
    policies: [props.policy, props.statements].filter(Boolean),
    boundary,
    context: prefixed('aws:PrincipalTag', props.tags),
  };
  return (action, resource = '*', ...contexts) =>
    isAllowed(principal, { action, resource, context: Object.assign({}, ...contexts) });
}

const addonRole = (name) => asRole(serviceAccountRole.desired(clusterOf({ addons: [{ name }] }))[0]);
const giving = (tags) => ({ ...prefixed('aws:RequestTag', tags), 'aws:TagKeys': Object.keys(tags) });
const each = (may, cases) => Promise.all(cases.map((args) => may(...args)));

describe('the load balancer controller', () => {
  const may = addonRole('aws-load-balancer-controller');
  const elb = (resource) => `arn:aws:elasticloadbalancing:us-east-1:${ACCOUNT}:${resource}`;
  const [BALANCER, GROUP] = [elb('loadbalancer/app/a/1'), elb('targetgroup/a/1')];
  const [LISTENER, RULE] = [elb('listener/app/a/1/2'), elb('listener-rule/app/a/1/2/3')];
  const FIREWALL = `arn:aws:ec2:us-east-1:${ACCOUNT}:security-group/sg-1`;
  const tagsOf = (id) => ({ 'elbv2.k8s.aws/cluster': id, 'ingress.k8s.aws/stack': 'web/app' });
  const slipways = (id, key) => resourceTags({ 'slipway:cluster-id': id, 'slipway:resource': key });

  test.each([
    [
      BALANCER,
      'DeleteLoadBalancer ModifyLoadBalancerAttributes ModifyCapacityReservation ModifyIpPools CreateListener',
    ],
    [BALANCER, 'SetIpAddressType SetSecurityGroups SetSubnets CreateWebACLAssociation DeleteWebACLAssociation'],
    [GROUP, 'DeleteTargetGroup ModifyTargetGroup ModifyTargetGroupAttributes RegisterTargets DeregisterTargets'],
    [LISTENER, 'DeleteListener ModifyListener ModifyListenerAttributes CreateRule'],
    [LISTENER, 'AddListenerCertificates RemoveListenerCertificates'],
    [RULE, 'DeleteRule ModifyRule SetRulePriorities'],
  ])("changes its own %s, and neither another cluster's nor the API's: %s", async (arn, names) => {
    const owners = [resourceTags(tagsOf(ID)), resourceTags(tagsOf('other')), slipways(ID, 'load-balancer/public')];
    for (const name of names.split(' ')) {
      const answers = await each(
        may,
        owners.map((owner) => [`elasticloadbalancing:${name}`, arn, owner]),
      );
      expect([name, ...answers]).toEqual([name, true, false, false]);
    }
  });

  test("makes things only with its cluster's tag", async () => {
    for (const [action, arn, more] of [
      ['elasticloadbalancing:CreateLoadBalancer', BALANCER],
      ['elasticloadbalancing:CreateTargetGroup', GROUP],
      ['elasticloadbalancing:AddTags', BALANCER, { 'elasticloadbalancing:CreateAction': 'CreateLoadBalancer' }],

      ['ec2:CreateSecurityGroup', FIREWALL],
      ['ec2:CreateTags', FIREWALL, { 'ec2:CreateAction': 'CreateSecurityGroup' }],
    ]) {
      const answers = await each(
        may,
        [ID, 'other'].map((id) => [action, arn, giving(tagsOf(id)), more]),
      );
      expect([action, ...answers]).toEqual([action, true, false]);
    }
  });

  test('changes tags, but can neither claim a thing nor hide one from a delete', async () => {
    const ours = resourceTags(tagsOf(ID));
    expect(
      await each(may, [
        ['elasticloadbalancing:AddTags', BALANCER, ours, giving({ team: 'a' })],
        ['elasticloadbalancing:AddTags', BALANCER, resourceTags({ team: 'b' }), giving(tagsOf(ID))],
        ['elasticloadbalancing:RemoveTags', BALANCER, ours, giving(tagsOf(ID))],
        ['ec2:CreateTags', FIREWALL, ours, giving({ 'slipway:resource': 'x' })],
        ['ec2:DeleteTags', FIREWALL, ours],
      ]),
    ).toEqual([true, false, false, false, false]);
  });

  test("opens its own groups and the workers', and no other", async () => {
    const groups = [
      resourceTags(tagsOf(ID)),
      slipways(ID, 'security-group/worker'),
      slipways(ID, 'security-group/control-plane'),
      slipways('other', 'security-group/worker'),
    ];
    const answers = await each(
      may,
      groups.map((group) => ['ec2:AuthorizeSecurityGroupIngress', FIREWALL, group]),
    );
    expect(answers).toEqual([true, true, false, false]);
  });

  test('reads what it needs', async () => {
    const reads = [
      ...'AvailabilityZones Instances NetworkInterfaces RouteTables SecurityGroups Subnets Vpcs'
        .split(' ')
        .map((name) => `ec2:Describe${name}`),
      ...'LoadBalancers Listeners Rules Tags TargetGroups TargetHealth TrustStores CapacityReservation'
        .split(' ')
        .map((name) => `elasticloadbalancing:Describe${name}`),
      'acm:ListCertificates',
      'shield:GetSubscriptionState',
    ];
    for (const action of reads) expect([action, await may(action)]).toEqual([action, true]);
  });
});

const CHANGE = 'route53:ChangeResourceRecordSets';
const change = (zone, name, type) => [
  CHANGE,
  `arn:aws:route53:::hostedzone/${zone}`,
  { [`${CHANGE}NormalizedRecordNames`]: [name], [`${CHANGE}RecordTypes`]: [type], [`${CHANGE}Actions`]: ['UPSERT'] },
];

test("external-dns changes addresses in the cluster's zone, but not the API's", async () => {
  expect(
    await each(addonRole('external-dns'), [
      ['route53:ListHostedZones'],
      ['route53:ListResourceRecordSets', 'arn:aws:route53:::hostedzone/ZOURS'],
      change('ZOURS', 'shop.example.com', 'A'),
      change('ZOURS', 'external-dns-cname.shop.example.com', 'TXT'),
      change('ZOURS', 'api.demo.example.com', 'A'),
      change('ZOURS', 'example.com', 'MX'),
      change('ZTHEIRS', 'shop.example.org', 'A'),
    ]),
  ).toEqual([true, true, true, true, false, false, false]);
});

test("cert-manager answers challenges in the cluster's zone, and without a zone has no role", async () => {
  expect(
    await each(addonRole('cert-manager'), [
      ['route53:ListHostedZonesByName'],
      ['route53:GetChange', 'arn:aws:route53:::change/C1'],
      change('ZOURS', '_acme-challenge.shop.example.com', 'TXT'),
      change('ZOURS', 'example.com', 'TXT'),
      change('ZOURS', '_acme-challenge.shop.example.com', 'CNAME'),
      change('ZTHEIRS', '_acme-challenge.shop.example.org', 'TXT'),
    ]),
  ).toEqual([true, true, true, false, false, false]);
  expect(serviceAccountRole.desired({ ...clusterOf({ addons: [{ name: 'cert-manager' }] }), resolved: {} })).toEqual(
    [],
  );
});

describe("a service account's statements", () => {
  const everything = [{ Effect: 'Allow', Action: '*', Resource: '*' }];
  const spec = { iam: { serviceAccounts: [{ namespace: 'web', name: 'app', statements: everything }] } };

  test("get the boundary that is allowed for them, and however wide that is, not the stack's parts", async () => {
    const [role] = serviceAccountRole.desired(clusterOf(spec));
    expect(role.props.boundaryArn).toBe(PODS);
    expect(
      await each(asRole(role, policyDocument(everything)), [
        ['sqs:SendMessage', `arn:aws:sqs:us-east-1:${ACCOUNT}:jobs`],
        ['dynamodb:PutItem', `arn:aws:dynamodb:us-east-1:${ACCOUNT}:table/${stack.table}`],
        ['kms:Decrypt', stack.keyArn],
        ['iam:DeleteRolePermissionsBoundary', `arn:aws:iam::${ACCOUNT}:role${role.props.path}${role.props.name}`],
      ]),
    ).toEqual([true, false, false, false]);
  });

  test('go when the stack no longer allows their boundary', () => {
    const [{ props }] = serviceAccountRole.desired(clusterOf(spec, testStack));
    expect([props.boundaryArn, props.statements]).toEqual([stack.boundaryArn, undefined]);
  });
});

test("machines read their registries' secrets, and no other", async () => {
  const secretArn = `arn:aws:secretsmanager:us-east-1:${ACCOUNT}:secret:registry-AbC123`;
  for (const role of machineRole.desired(clusterOf({ registries: [{ host: 'r.example.com', secretArn }] }))) {
    const secrets = [secretArn, secretArn.replace('registry', 'database')];
    expect(
      await each(
        asRole(role),
        secrets.map((arn) => ['secretsmanager:GetSecretValue', arn]),
      ),
    ).toEqual([true, false]);
  }
});
