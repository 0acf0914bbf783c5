import { readFileSync } from 'node:fs';
import { CfnOutput, Stack, Validations } from 'aws-cdk-lib';
import type { RestApi } from 'aws-cdk-lib/aws-apigateway';
import type { ITable } from 'aws-cdk-lib/aws-dynamodb';
import { type IGrantable, ManagedPolicy, PermissionsBoundary, PolicyStatement } from 'aws-cdk-lib/aws-iam';
import type { IKey } from 'aws-cdk-lib/aws-kms';
import type { IBucket } from 'aws-cdk-lib/aws-s3';
import type { ITopic } from 'aws-cdk-lib/aws-sns';
import { Construct } from 'constructs';
import { OUTPUTS, type OutputName } from '../deploy/settings';
import { built } from '../package-root';
import { boundaryStatements, bucketPolicyStatements } from '../resources/identity/boundary';
import { sha256 } from '../sha256';
import type { StackSettings } from '../stack-settings';
import { createApi, createIssuerApi, serveIssuer, urlOf } from './apis';
import { type Caller, callerStatements } from './callers';
import { createCleanupRole } from './cleanup-role';
import { createCommandDocument } from './command-document';
import { capitalized, createFunctionRoles, createFunctions } from './functions';
import { Monitoring } from './monitoring';
import { acknowledge } from './nag';
import { choicesOf, type SlipwayProps } from './props';
import { Storage } from './storage';
import { createRules, createStateMachines, stateMachineArns } from './workflows';

/** Everything that creates and runs Kubernetes clusters in one account and region. */
export class Slipway extends Construct {
  readonly api: RestApi;
  /** Without a final slash. */
  readonly apiUrl: string;
  readonly table: ITable;
  readonly bucket: IBucket;
  readonly key: IKey;
  /** For callers who may look at every cluster. */
  readonly viewerPolicy: ManagedPolicy;
  /** For callers who may also create, change and delete every cluster. */
  readonly operatorPolicy: ManagedPolicy;
  readonly alarmTopic: ITopic;

  constructor(scope: Construct, id: string, props: SlipwayProps = {}) {
    super(scope, id);
    const { partition, account, region, stackName } = Stack.of(this);
    const { sweepInterval, logRetention, ...choices } = choicesOf(props, stackName);
    const { name } = choices;
    if (props.permissionsBoundary) PermissionsBoundary.of(this).apply(props.permissionsBoundary);

    const storage = new Storage(this, 'Storage', name, props.existing);
    this.table = storage.table;
    this.bucket = storage.bucket;
    this.key = storage.key;

    const issuerApi = createIssuerApi(this, name);
    const roles = createFunctionRoles(this);
    // IAM's names are the whole account's, so they hold the region.
    const boundaryName = `slipway-${region}-${name}-boundary`;
    const settings: StackSettings = {
      ...choices,
      partition,
      accountId: account,
      region,
      table: this.table.tableName,
      bucket: this.bucket.bucketName,
      keyArn: this.key.keyArn,
      commandDocument: createCommandDocument(this, name).ref,
      stateMachines: stateMachineArns(this, name),
      rolePath: `/slipway/${region}/${name}/`,
      boundaryArn: `arn:${partition}:iam::${account}:policy/${boundaryName}`,
      cleanupRoleArn: createCleanupRole(this, roles.delete.role).roleArn,
      issuerBaseUrl: urlOf(issuerApi),
      sweepMinutes: sweepInterval.toMinutes(),
      agentSha256: sha256(readFileSync(built('lambdas/apply/agent.js'))),
    };
    const boundary = new ManagedPolicy(this, 'Boundary', {
      managedPolicyName: boundaryName,
      description: "The most that a cluster's role can do",
      statements: boundaryStatements(settings).map((statement) => PolicyStatement.fromJson(statement)),
    });
    acknowledge(boundary, { IAM5: "A boundary grants nothing. Each cluster's own policies name its resources." });
    const reason = 'A boundary grants nothing, so naming what it leaves out is its job.';
    Validations.of(boundary).acknowledge({ id: 'CloudFormation-Validate::W2512', reason });

    // This does nothing to a bucket that exists: one that an earlier stack left has the policy already.
    for (const statement of bucketPolicyStatements(settings)) {
      this.bucket.addToResourcePolicy(PolicyStatement.fromJson(statement));
    }

    const functions = createFunctions(roles, settings, logRetention);
    const stateMachines = createStateMachines(this, name, functions);
    createRules(this, functions, stateMachines, sweepInterval);
    serveIssuer(issuerApi, functions.issuer);
    this.api = createApi(this, name, functions);
    this.apiUrl = urlOf(this.api);
    this.viewerPolicy = this.callerPolicy('viewer');
    this.operatorPolicy = this.callerPolicy('operator');

    const watched = { name, sweepInterval, api: this.api, functions, stateMachines, topic: props.alarmTopic };
    this.alarmTopic = new Monitoring(this, 'Monitoring', watched).topic;
    this.addOutputs();
  }

  /** Lets a principal act as a viewer or an operator of the clusters whose names match, such as `ci-*`. */
  grant(grantee: IGrantable, caller: Caller, clusters = '*'): void {
    for (const statement of callerStatements(this.api, caller, clusters)) {
      grantee.grantPrincipal.addToPrincipalPolicy(statement);
    }
  }

  private callerPolicy(caller: Caller): ManagedPolicy {
    const policy = new ManagedPolicy(this, capitalized(caller), {
      description: `Lets a caller use Slipway's API as its ${caller}`,
      statements: callerStatements(this.api, caller),
    });
    acknowledge(policy, { IAM5: "The wildcards stand for clusters' names and operations' ids in the API's paths." });
    return policy;
  }

  private addOutputs(): void {
    const values: Record<Exclude<OutputName, 'settings'>, string> = {
      apiUrl: this.apiUrl,
      table: this.table.tableName,
      bucket: this.bucket.bucketName,
      keyArn: this.key.keyArn,
      viewerPolicyArn: this.viewerPolicy.managedPolicyArn,
      operatorPolicyArn: this.operatorPolicy.managedPolicyArn,
      alarmTopicArn: this.alarmTopic.topicArn,
    };
    for (const [name, value] of Object.entries(values)) {
      new CfnOutput(this, capitalized(name), { value, description: OUTPUTS[name as OutputName] });
    }
  }
}
