import { spawnSync } from 'node:child_process';
import validateDefinition from 'asl-validator';
import { Duration, Stack } from 'aws-cdk-lib';
import { Role, ServicePrincipal } from 'aws-cdk-lib/aws-iam';
import { AwsSolutionsChecks } from 'cdk-nag';
import { routes } from '../../lib/api/routes';
import { readSettings } from '../../lib/deploy/settings';
import { bucketPolicyStatements } from '../../lib/resources/identity/boundary';
import { Slipway, SlipwayStack } from '../../lib/stack';
import { choicesOf, MAX_LIST_BYTES } from '../../lib/stack/props';
import { compact } from '../../lib/stack/statements';
import { ensureCfnLint } from '../../local-cloud/tools';
import { newApp, type Resource, removeApps, resourcesOf } from './synthesize';

const LONGEST_NAME = 'S'.padEnd(40, 'x');
const BOUNDARY = 'arn:aws:iam::123456789012:policy/company';
const arns = (kind: string) =>
  Array.from({ length: 12 }, (_, n) => `arn:aws:iam::123456789012:${kind}/clusters/team-${n}-*`);

const app = newApp();
new SlipwayStack(app, 'Slipway');
new SlipwayStack(app, LONGEST_NAME, {
  settings: {
    permissionsBoundary: BOUNDARY,
    sweepMinutes: 30,
    allowedPolicies: arns('policy'),
    allowedRoles: arns('role'),
    allowedBoundaries: [BOUNDARY],
    allowedBuckets: ['arn:aws:s3:::backups'],
    allowedZones: ['Z1', 'arn:aws:route53:::hostedzone/Z2'],
  },
});
const { template: plain, templateFullPath: plainFile } = app.synth().getStackByName('Slipway');
const strict = app.synth().getStackByName(LONGEST_NAME).template;

// The CDK's own check of a template is slow, and has seen the same resources above.
process.env.CDK_VALIDATION = 'false';
const ownApp = newApp();
const platform = new Stack(ownApp, 'Platform');
const ci = new Role(platform, 'Ci', { assumedBy: new ServicePrincipal('codebuild.amazonaws.com') });
new Slipway(platform, 'Clusters').grant(ci, 'operator', 'ci-*');
const embedded = ownApp.synth().getStackByName('Platform').template;

afterAll(removeApps);

const invokable = (policy) =>
  policy.PolicyDocument.Statement.find(({ Action }) => Action === 'execute-api:Invoke').Resource.map(
    (arn) => arn.split('/v1/')[1],
  );

describe('independent checks', () => {
  test('cdk-nag finds nothing that has no stated reason', () => {
    expect(new AwsSolutionsChecks().validateScope(app).violations).toEqual([]);
  });

  test('cfn-lint finds nothing', async () => {
    const [python, ...args] = await ensureCfnLint();
    // W3005 is about the DependsOn that the CDK adds beside a reference.
    const { stdout, stderr, status } = spawnSync(python, [...args, '--ignore-checks', 'W3005', '--', plainFile], {
      encoding: 'utf8',
    });
    expect({ status, printed: stdout + stderr }).toEqual({ status: 0, printed: '' });
  });

  test('asl-validator accepts every state machine, and each is Standard and has a time-out', () => {
    const machines = resourcesOf(plain, 'StepFunctions::StateMachine');
    expect(machines).toHaveLength(7);
    for (const { DefinitionString, StateMachineType = 'STANDARD' } of machines) {
      const definition = JSON.parse(
        DefinitionString.replace(/arn:aws:x:::[^"]+/g, 'arn:aws:lambda:us-east-1:123456789012:function:f'),
      );
      expect(validateDefinition(definition).errors).toEqual([]);
      expect(definition.TimeoutSeconds).toBeGreaterThan(0);
      expect(StateMachineType).toBe('STANDARD');
    }
  });
});

describe("AWS's limits, with the longest name and long lists", () => {
  test('an environment fits in 4 KB, and nothing reserves concurrency', () => {
    const functions = resourcesOf(strict, 'Lambda::Function');
    expect(functions).toHaveLength(11);
    for (const lambda of functions) {
      const bytes = JSON.stringify(lambda.Environment.Variables).length;
      const { allowed } = JSON.parse(lambda.Environment.Variables.SLIPWAY_STACK_SETTINGS);
      expect(bytes - JSON.stringify(allowed).length + MAX_LIST_BYTES).toBeLessThan(4096);
      expect(lambda).toMatchObject({ Runtime: 'nodejs24.x', LoggingConfig: { LogGroup: expect.any(String) } });
      expect(lambda.ReservedConcurrentExecutions).toBeUndefined();
    }
  });

  test('every policy fits, and no role has more than ten', () => {
    const size = (policy) => JSON.stringify(policy.PolicyDocument).length;
    const managed = resourcesOf(strict, 'IAM::ManagedPolicy');
    expect(managed.filter((policy) => size(policy) > 6144).map(({ id }) => id)).toEqual([]);
    expect(
      resourcesOf(strict, 'IAM::Policy')
        .filter((policy) => size(policy) > 10240)
        .map(({ id }) => id),
    ).toEqual([]);
    for (const { id } of resourcesOf(strict, 'IAM::Role')) {
      expect(managed.filter(({ Roles = [] }) => Roles.some((role) => role.startsWith(id))).length).toBeLessThanOrEqual(
        10,
      );
    }
  });
});

test('the table, the bucket and the key outlive the stack, and the table can be recovered to a point in time', () => {
  const kept = ['DynamoDB::Table', 'S3::Bucket', 'KMS::Key'].flatMap((type) => resourcesOf(plain, type));
  expect(kept.map((resource) => [resource.DeletionPolicy, resource.UpdateReplacePolicy])).toEqual(
    Array(3).fill(['RetainExceptOnCreate', 'Retain']),
  );
  expect(kept[0].PointInTimeRecoverySpecification).toEqual({ PointInTimeRecoveryEnabled: true });
});

test("the bucket's own policy holds clusters' roles to their folders", () => {
  const [{ PolicyDocument }] = resourcesOf(plain, 'S3::BucketPolicy');
  const forClusters = PolicyDocument.Statement.filter((each) => JSON.stringify(each).includes('slipway:role'));
  expect(forClusters).toHaveLength(bucketPolicyStatements({ partition: 'aws', bucket: 'b' }).length);
});

test("every route needs IAM, and only the issuer's two reads do not", () => {
  const methods = resourcesOf(plain, 'ApiGateway::Method');
  const open = methods.filter(({ AuthorizationType }) => AuthorizationType !== 'AWS_IAM');
  expect(methods.length - open.length).toBe(Object.keys(routes).length);
  expect(open.map(({ HttpMethod, Integration }) => [HttpMethod, /IssuerFunction/.test(Integration.Uri)])).toEqual(
    Array(2).fill(['GET', true]),
  );
});

test('the document takes one word, and nothing that a shell would read', () => {
  const [{ Content }] = resourcesOf(plain, 'SSM::Document');
  const pattern = new RegExp(Content.parameters.commandId.allowedPattern);
  expect(['op-1-drain', 'a b', 'a;b', '$(a)', '-a', 'a\nb', ''].filter((id) => pattern.test(id))).toEqual([
    'op-1-drain',
  ]);
});

test('the sweep runs every five minutes, or as configured', () => {
  const schedules = (template) =>
    resourcesOf(template, 'Events::Rule').flatMap((rule) => rule.ScheduleExpression ?? []);
  expect([schedules(plain), schedules(strict)]).toEqual([['rate(5 minutes)'], ['rate(30 minutes)']]);
});

test("a permissions boundary covers every one of the stack's roles", () => {
  const boundaries = resourcesOf(strict, 'IAM::Role').map((role) => role.PermissionsBoundary);
  expect(new Set(boundaries)).toEqual(new Set([BOUNDARY]));
});

test('functions reach every hosted zone, or only the allowed ones, and empty text lifts that limit', () => {
  const zones = (template) => {
    const policies = ['IAM::Policy', 'IAM::ManagedPolicy'].flatMap((type) => resourcesOf(template, type));
    return [...new Set(JSON.stringify(policies).match(/(?<=:hostedzone\/)[^"]+/g))].sort();
  };
  expect([zones(plain), zones(strict)]).toEqual([['*'], ['Z1', 'Z2']]);
  const read = (value) => readSettings((key) => (key === 'allowedZones' ? value : undefined)).allowedZones;
  expect(['Z1,Z2', '', []].map(read)).toEqual([['Z1', 'Z2'], undefined, undefined]);
});

test('two stacks share no name and export nothing', () => {
  const names = (template) =>
    Object.values<Resource>(template.Resources).flatMap(({ Properties }) =>
      Object.entries(Properties ?? {}).flatMap(([key, value]) =>
        /Name$/.test(key) && !/^(Stage|Policy|Metric)Name$/.test(key) && typeof value === 'string' ? [value] : [],
      ),
    );
  expect(names(plain)).toContain('Slipway-apply');
  expect(names(plain).filter((name) => names(strict).includes(name))).toEqual([]);
  expect(JSON.stringify(plain.Outputs)).not.toContain('Export');
});

test('every alarm goes to the topic, which lets CloudWatch publish', () => {
  const [topic] = resourcesOf(plain, 'SNS::Topic');
  const targets = resourcesOf(plain, 'CloudWatch::Alarm').map((alarm) => alarm.AlarmActions?.[0].replace(/_+$/, ''));
  expect(new Set(targets)).toEqual(new Set([topic.id]));
  expect(resourcesOf(plain, 'SNS::TopicPolicy')[0].PolicyDocument.Statement).toContainEqual(
    expect.objectContaining({ Effect: 'Allow', Principal: { Service: 'cloudwatch.amazonaws.com' } }),
  );
});

describe('callers', () => {
  const policy = (name: string) => resourcesOf(plain, 'IAM::ManagedPolicy').find(({ id }) => id.startsWith(name));
  const allows = (patterns: string[], request: string) =>
    patterns.some((pattern) => new RegExp(`^${pattern.replaceAll('*', '.*')}$`).test(request));
  const request = ({ method, path }, name: string) => method + path.replace('{name}', name).replace(/\{\w+\}/, 'x');

  test("a viewer reaches the viewer's routes only, whatever the cluster is called, and an operator all", () => {
    for (const route of Object.values(routes)) {
      for (const name of ['demo', 'status', 'plan']) {
        expect([route.path, allows(invokable(policy('Viewer')), request(route, name))]).toEqual([
          route.path,
          route.caller === 'viewer',
        ]);
        expect(allows(invokable(policy('Operator')), request(route, name))).toBe(true);
      }
    }
  });

  test("in a team's own app, a grant for ci-* can change those clusters and no other", () => {
    const granted = invokable(resourcesOf(embedded, 'IAM::Policy').find(({ id }) => id.startsWith('Ci')));
    const writes = Object.values(routes).filter(({ method }) => method !== 'GET');
    expect(writes.filter((route) => allows(granted, request(route, 'production')))).toEqual([]);
    expect(['PUT/clusters/ci-7', 'DELETE/clusters/ci-7'].map((call) => allows(granted, call))).toEqual([true, true]);
  });
});

test.each([
  [{ sweepInterval: Duration.seconds(90) }, /every 1.5 minutes/],
  [{ sweepInterval: Duration.days(1) }, /every 1440 minutes/],
  [{ name: 'has space' }, /cannot name/],
  [{ allowed: { policies: ['AdministratorAccess'] } }, /"AdministratorAccess" cannot be among the allowed policies/],
  [{ allowed: { roles: Array(60).fill(arns('role')[0]) } }, /has room for/],
  [{ allowed: { zones: ['example.com'] } }, /"example.com" cannot be among the allowed zones/],
  [{ defaultKubernetesVersion: '1.20' }, /1.20 is not supported/],
  [{ kubernetesVersions: ['1.34'] }, /not exact/],
  [{ kubernetesVersions: ['1.34.3'], defaultKubernetesVersion: '1.35' }, /not among 1.34.3/],
  [{ existing: { bucket: {} } }, /new key cannot read/],
])('props that could not work are refused: %#', (props, message) => {
  expect(() => choicesOf(props as never, 'Slipway')).toThrow(message);
});

test('merging permissions never widens them, and drops those over an empty list', () => {
  const owned = { StringEquals: { tag: 'x' } };
  expect(
    compact([
      { actions: ['s3:Get'], resources: ['a'] },
      { actions: ['s3:Put'], resources: ['a'] },
      { actions: ['s3:Get'], resources: ['b'] },
      { actions: ['s3:Delete'], resources: ['a'], conditions: owned },
      { actions: ['iam:PassRole'], resources: [] },
      { actions: ['iam:Attach'], resources: ['a'], conditions: { ArnLike: { policy: [] } } },
    ]),
  ).toEqual([
    { actions: ['s3:Get', 's3:Put'], resources: ['a'] },
    { actions: ['s3:Get'], resources: ['b'] },
    { actions: ['s3:Delete'], resources: ['a'], conditions: owned },
  ]);
});
