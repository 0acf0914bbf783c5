import { CfnOutput, Duration, Stack, type StackProps } from 'aws-cdk-lib';
import { Table } from 'aws-cdk-lib/aws-dynamodb';
import { type IManagedPolicy, ManagedPolicy } from 'aws-cdk-lib/aws-iam';
import { Key } from 'aws-cdk-lib/aws-kms';
import { Bucket } from 'aws-cdk-lib/aws-s3';
import type { Construct } from 'constructs';
import { checkStackName, type DeploySettings, OUTPUTS } from '../deploy/settings';
import type { ExistingState } from './props';
import { Slipway } from './slipway';

export interface SlipwayStackProps extends StackProps {
  /** @default none */
  readonly settings?: DeploySettings;
}

/** The stack of `slipway deploy` and of the local cloud: one `Slipway`, configured by plain data. */
export class SlipwayStack extends Stack {
  readonly slipway: Slipway;

  constructor(scope: Construct, id: string, { settings = {}, ...props }: SlipwayStackProps = {}) {
    super(scope, checkStackName(id), { description: 'Slipway: creates and runs Kubernetes clusters', ...props });
    // The CDK leaves this id out of logical ids, which keeps names short.
    this.slipway = new Slipway(this, 'Default', {
      sweepInterval: settings.sweepMinutes === undefined ? undefined : Duration.minutes(settings.sweepMinutes),
      permissionsBoundary: this.policyOf(settings.permissionsBoundary),
      allowed: {
        policies: settings.allowedPolicies,
        roles: settings.allowedRoles,
        boundaries: settings.allowedBoundaries,
        buckets: settings.allowedBuckets,
        zones: settings.allowedZones,
        secrets: settings.allowedSecrets,
        statementBoundaries: settings.allowedStatementBoundaries,
      },
      defaultKubernetesVersion: settings.defaultKubernetesVersion,
      kubernetesVersions: settings.kubernetesVersions,
      existing: this.existingState(settings),
    });
    // The next deploy starts from these, so that a forgotten flag does not drop a boundary.
    new CfnOutput(this, 'Settings', { value: JSON.stringify(settings), description: OUTPUTS.settings });
  }

  private policyOf(arnOrName?: string): IManagedPolicy | undefined {
    if (!arnOrName) return undefined;
    return arnOrName.startsWith('arn:')
      ? ManagedPolicy.fromManagedPolicyArn(this, 'OwnBoundary', arnOrName)
      : ManagedPolicy.fromManagedPolicyName(this, 'OwnBoundary', arnOrName);
  }

  private existingState({ existingTable, existingBucket, existingKey }: DeploySettings): ExistingState {
    return {
      table: existingTable ? Table.fromTableName(this, 'ExistingTable', existingTable) : undefined,
      bucket: existingBucket ? Bucket.fromBucketName(this, 'ExistingBucket', existingBucket) : undefined,
      key: existingKey ? Key.fromKeyArn(this, 'ExistingKey', existingKey) : undefined,
    };
  }
}
