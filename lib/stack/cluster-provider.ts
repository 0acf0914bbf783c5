import { Duration, Fn, RemovalPolicy, Stack } from 'aws-cdk-lib';
import { PolicyStatement, Role, ServicePrincipal } from 'aws-cdk-lib/aws-iam';
import { Architecture, Code, Function as LambdaFunction, Runtime } from 'aws-cdk-lib/aws-lambda';
import { LogGroup, RetentionDays } from 'aws-cdk-lib/aws-logs';
import { Provider } from 'aws-cdk-lib/custom-resources';
import { Construct } from 'constructs';
import { type RouteName, routes } from '../api/routes';
import { built } from '../package-root';
import { STAGE } from './apis';

const ID = 'SlipwayClusterProvider';
const ROUTES: RouteName[] = ['getCluster', 'putCluster', 'deleteCluster', 'getOperation', 'planCluster', 'putUpload'];

/** The functions behind every `Cluster` of one stack. */
export class ClusterProvider extends Construct {
  readonly role: Role;
  readonly serviceToken: string;

  static of(scope: Construct): ClusterProvider {
    const stack = Stack.of(scope);
    return (stack.node.tryFindChild(ID) as ClusterProvider | undefined) ?? new ClusterProvider(stack);
  }

  private constructor(stack: Stack) {
    super(stack, ID);
    // One role for both, since an idempotency key is its caller's.
    this.role = new Role(this, 'Role', { assumedBy: new ServicePrincipal('lambda.amazonaws.com') });
    const logGroup = new LogGroup(this, 'Logs', {
      retention: RetentionDays.THREE_MONTHS,
      removalPolicy: RemovalPolicy.DESTROY,
    });
    logGroup.grantWrite(this.role);
    const handler = (name: string): LambdaFunction =>
      new LambdaFunction(this, name, {
        description: "Carries CloudFormation's requests for a cluster to Slipway's API",
        code: Code.fromAsset(built('lambdas/cluster-resource')),
        handler: `index.${name}`,
        runtime: Runtime.NODEJS_24_X,
        architecture: Architecture.ARM_64,
        memorySize: 256,
        timeout: Duration.minutes(10),
        role: this.role,
        logGroup,
      });
    const provider = new Provider(this, 'Framework', {
      onEventHandler: handler('onEvent'),
      isCompleteHandler: handler('isComplete'),
      queryInterval: Duration.seconds(5),
      totalTimeout: Duration.hours(1),
      logGroup,
    });
    this.serviceToken = provider.serviceToken;
  }

  /** For every name, because a renamed cluster is deleted only once the policy has moved on. */
  allowCalling(apiUrl: string): void {
    const { partition, region, account } = Stack.of(this);
    const apiId = Fn.select(0, Fn.split('.', Fn.select(2, Fn.split('/', apiUrl))));
    const resources = ROUTES.map((name) => routes[name]).map(
      ({ method, path }) =>
        `arn:${partition}:execute-api:${region}:${account}:${apiId}/${STAGE}/${method}${path.replace(/\{\w+\}/g, '*')}`,
    );
    this.role.addToPrincipalPolicy(new PolicyStatement({ actions: ['execute-api:Invoke'], resources }));
  }
}
