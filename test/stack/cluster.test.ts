import { once } from 'node:events';
import { createServer } from 'node:http';
import { App, CfnParameter, RemovalPolicy, Stack } from 'aws-cdk-lib';
import { Annotations, Match, Template } from 'aws-cdk-lib/assertions';
import { Vpc } from 'aws-cdk-lib/aws-ec2';
import { isComplete, PATIENCE_MINUTES } from '../../lib/deploy/cluster-resource';
import { Cluster } from '../../lib/stack';

const slipway = { apiUrl: 'https://abc123.execute-api.us-east-1.amazonaws.com/v1' };
const access = [{ principal: 'arn:aws:iam::123456789012:role/admin', role: 'admin' }];

function stackWith(propsOf = (_stack) => ({})) {
  const stack = new Stack(new App(), 'App', { env: { account: '123456789012', region: 'us-east-1' } });
  new Cluster(stack, 'Shop', { slipway, clusterName: 'shop', spec: { access }, ...propsOf(stack) });
  return stack;
}

const errorsOf = (stack) =>
  Annotations.fromStack(stack)
    .findError('*', Match.anyValue())
    .map(({ entry }) => entry.data);

test("the cluster is kept by default, waits for its VPC's routes, and its function gets no credential", () => {
  const template = Template.fromStack(stackWith((stack) => ({ vpc: new Vpc(stack, 'Vpc') })));
  template.hasResource('Custom::SlipwayCluster', {
    DeletionPolicy: 'RetainExceptOnCreate',
    UpdateReplacePolicy: 'Retain',
    DependsOn: Match.arrayWith([Match.stringLikeRegexp('PrivateSubnet1DefaultRoute')]),
  });
  const text = JSON.stringify(template.findResources('AWS::IAM::Policy'));
  expect(text).toContain(':execute-api:us-east-1:123456789012:abc123/v1/PUT/clusters/*');
  expect(text.match(/\/POST\/[^"]+/g)).toEqual(['/POST/clusters/*/plan']);
});

test('a bad value fails the synthesis, and a token is left to the API', () => {
  const stack = stackWith((scope) => {
    const parameter = (name, type) => new CfnParameter(scope, name, { type });
    const network = {
      vpcId: parameter('Vpc', 'String').valueAsString,
      subnetIds: parameter('Ids', 'CommaDelimitedList').valueAsList,
    };
    return {
      spec: { access, network, workers: [{ min: parameter('Min', 'Number').valueAsNumber, volumeType: 'gp9' }] },
    };
  });
  expect(errorsOf(stack)).toEqual([expect.stringContaining('spec.workers[0].volumeType')]);
});

test('a cluster that nobody could use gets a warning', () => {
  Annotations.fromStack(stackWith(() => ({ spec: {} }))).hasWarning('*', Match.stringLikeRegexp('spec.access'));
});

test.each([
  [{ adopt: true, removalPolicy: RemovalPolicy.DESTROY }, 'a rollback could delete'],
  [{ slipway: { apiUrl: 'http://127.0.0.1:1' } }, 'is not the URL of a Slipway API'],
  [{ spec: { trustedCas: ['none.pem'] } }, 'spec.trustedCas[0]: cannot use none.pem'],
])('%j is refused', (props, message) => {
  expect(() => stackWith(() => props)).toThrow(message);
});

test("shortly before CloudFormation's hour, the deployment fails with where the operation is, and cancels nothing", async () => {
  const steps = [{ name: 'Preflight', endedAt: 'then' }, { name: 'Roll workers' }];
  const methods = [];
  const api = createServer(({ method }, response) => {
    methods.push(method);
    response.end(JSON.stringify({ id: 'op-1', kind: 'update', cluster: 'shop', status: 'running', steps }));
  }).listen(0, '127.0.0.1');
  await once(api, 'listening');
  const environment = jest.replaceProperty(process, 'env', {
    ...process.env,
    AWS_REGION: 'us-east-1',
    AWS_ACCESS_KEY_ID: 'test',
    AWS_SECRET_ACCESS_KEY: 'test',
  });
  const after = (minutes) =>
    isComplete({
      RequestType: 'Update',
      ResourceProperties: { ApiUrl: `http://127.0.0.1:${api.address().port}` },
      PhysicalResourceId: 'shop/shop-1',
      OperationId: 'op-1',
      BeganAt: Date.now() - minutes * 60_000,
    });
  try {
    expect(await after(PATIENCE_MINUTES - 1)).toEqual({ IsComplete: false });
    await expect(after(PATIENCE_MINUTES)).rejects.toThrow(
      '(operation op-1) is still at: Roll workers. Slipway goes on',
    );
    expect(methods).toEqual(['GET', 'GET']);
  } finally {
    environment.restore();
    api.close().closeAllConnections();
  }
});
