import { Duration, RemovalPolicy } from 'aws-cdk-lib';
import { Role, ServicePrincipal } from 'aws-cdk-lib/aws-iam';
import { Architecture, Code, Function as LambdaFunction, Runtime } from 'aws-cdk-lib/aws-lambda';
import { LogGroup, type RetentionDays } from 'aws-cdk-lib/aws-logs';
import { Construct } from 'constructs';
import { applyWorkflow } from '../../statemachines/apply';
import { deleteWorkflow } from '../../statemachines/delete';
import { restoreWorkflow } from '../../statemachines/restore';
import { retireWorkflow } from '../../statemachines/retire';
import { stopWorkflow } from '../../statemachines/stop';
import { credentialPermissions, issuerPermissions } from '../api/endpoints/permissions';
import { apiPermissions } from '../api/permissions';
import type { Permission } from '../aws/permission';
import { INVOCATION_TIMEOUT_SECONDS } from '../engine/runner';
import { eventPermissions } from '../operations/events';
import { retirePermissions } from '../operations/lifecycle/retire';
import { workflowPermissions } from '../operations/lifecycle/step';
import { rolloutPermissions } from '../operations/rollout/steps';
import { sweepPermissions } from '../operations/sweep/permissions';
import { built } from '../package-root';
import { STACK_SETTINGS_VARIABLE, type StackSettings, settingsText } from '../stack-settings';
import { acknowledge } from './nag';
import { statementsOf } from './statements';

// API Gateway gives up after 29 seconds.
const REQUEST_SECONDS = 28;

// Memory buys processor time: the larger size is for what people wait on.
const FUNCTIONS = {
  api: { megabytes: 1024, seconds: REQUEST_SECONDS, does: 'Serves the HTTP API' },
  credential: { megabytes: 1024, seconds: REQUEST_SECONDS, does: "Signs callers' short-lived certificates" },
  issuer: { megabytes: 256, seconds: 10, does: "Serves clusters' public service-account keys" },
  apply: {
    megabytes: 1024,
    seconds: INVOCATION_TIMEOUT_SECONDS,
    does: 'Runs the steps that create and update a cluster',
  },
  delete: { megabytes: 1024, seconds: INVOCATION_TIMEOUT_SECONDS, does: 'Runs the steps that delete a cluster' },
  restore: { megabytes: 1024, seconds: INVOCATION_TIMEOUT_SECONDS, does: 'Runs the steps that restore a cluster' },
  stop: { megabytes: 512, seconds: INVOCATION_TIMEOUT_SECONDS, does: 'Runs the steps that stop a cluster' },
  retire: { megabytes: 512, seconds: INVOCATION_TIMEOUT_SECONDS, does: 'Drains machines that are leaving' },
  rollout: { megabytes: 512, seconds: INVOCATION_TIMEOUT_SECONDS, does: 'Updates clusters in waves' },
  sweep: { megabytes: 512, seconds: INVOCATION_TIMEOUT_SECONDS, does: 'Checks every cluster' },
  events: { megabytes: 512, seconds: 60, does: 'Reacts to ended executions and to instance events' },
};

export type FunctionName = keyof typeof FUNCTIONS;
export type Functions = Record<FunctionName, LambdaFunction>;
type FunctionRoles = Record<FunctionName, { group: Construct; role: Role }>;

export const capitalized = (name: string): string => name.charAt(0).toUpperCase() + name.slice(1);

export function declaredPermissions(settings: StackSettings): Record<FunctionName, Permission[]> {
  return {
    apply: workflowPermissions(applyWorkflow, 'apply', settings),
    delete: workflowPermissions(deleteWorkflow, 'delete', settings),
    restore: workflowPermissions(restoreWorkflow, 'restore', settings),
    stop: workflowPermissions(stopWorkflow, 'stop', settings),
    retire: retirePermissions(retireWorkflow, settings),
    rollout: rolloutPermissions(settings),
    sweep: sweepPermissions(settings),
    events: eventPermissions(settings),
    api: apiPermissions(settings),
    credential: credentialPermissions(settings),
    issuer: issuerPermissions(settings),
  };
}

function forEachFunction<Value>(create: (name: FunctionName) => Value): Record<FunctionName, Value> {
  const names = Object.keys(FUNCTIONS) as FunctionName[];
  return Object.fromEntries(names.map((name) => [name, create(name)])) as Record<FunctionName, Value>;
}

/** They come before the settings, which name a role that trusts one of them. `createFunctions` gives them their rights. */
export function createFunctionRoles(scope: Construct): FunctionRoles {
  return forEachFunction((name) => {
    const group = new Construct(scope, capitalized(name));
    return { group, role: new Role(group, 'Role', { assumedBy: new ServicePrincipal('lambda.amazonaws.com') }) };
  });
}

/** One function for each bundle in dist/lambdas, with a role that holds only what its code declares. */
export function createFunctions(roles: FunctionRoles, settings: StackSettings, retention: RetentionDays): Functions {
  const permissions = declaredPermissions(settings);
  return forEachFunction((name) => {
    const { megabytes, seconds, does } = FUNCTIONS[name];
    const { group, role } = roles[name];
    const logGroup = new LogGroup(group, 'Logs', { retention, removalPolicy: RemovalPolicy.DESTROY });
    logGroup.grantWrite(role);
    // The CDK moves what does not fit in an inline policy into managed ones.
    for (const statement of statementsOf(permissions[name])) role.addToPrincipalPolicy(statement);
    acknowledge(role, {
      IAM5: "Clusters' resources do not exist at deploy time. Writes are limited by tag, path or prefix.",
    });
    // No concurrency is reserved: in a new account, whose limit is 10, that would fail the deploy.
    const lambda = new LambdaFunction(group, 'Function', {
      // The machines' boundary goes by this name, and CloudFormation would shorten one of its own.
      functionName: `${settings.name}-${name}`,
      description: does,
      code: Code.fromAsset(built(`lambdas/${name}`)),
      handler: 'index.handler',
      runtime: Runtime.NODEJS_24_X,
      architecture: Architecture.ARM_64,
      memorySize: megabytes,
      timeout: Duration.seconds(seconds),
      environment: { [STACK_SETTINGS_VARIABLE]: settingsText(settings) },
      logGroup,
      role,
    });
    acknowledge(lambda, { L1: 'The runtime is pinned to the release that the bundles are written for.' });
    return lambda;
  });
}
