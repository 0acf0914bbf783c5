import { CloudFormation } from '@aws-sdk/client-cloudformation';
import { Lambda } from '@aws-sdk/client-lambda';
import { outputOf } from '../lib/deploy/find';
import { DEFAULT_STACK_NAME, type DeploySettings } from '../lib/deploy/settings';
import { STACK_SETTINGS_VARIABLE, type StackSettings, settingsFrom } from '../lib/stack-settings';
import { type Assembly, QUALIFIER } from './assembly';
import type { Clients } from './endpoint/clients';
import { ACCOUNT_ID } from './moto';
import { KUBERNETES_VERSIONS } from './tools';

/** The versions that have binaries here, and room to try the fields that name things outside the stack. */
export const LOCAL_SETTINGS: DeploySettings = {
  kubernetesVersions: [...KUBERNETES_VERSIONS],
  allowedPolicies: [
    'arn:aws:iam::aws:policy/*ReadOnly*',
    'arn:aws:iam::aws:policy/CloudWatchAgentServerPolicy',
    `arn:aws:iam::${ACCOUNT_ID}:policy/*`,
  ],
  allowedRoles: [`arn:aws:iam::${ACCOUNT_ID}:role/*`],
  allowedBoundaries: [`arn:aws:iam::${ACCOUNT_ID}:policy/*`],
  allowedBuckets: ['arn:aws:s3:::*'],
  allowedSecrets: [`arn:aws:secretsmanager:*:${ACCOUNT_ID}:secret:*`],
  allowedStatementBoundaries: [`arn:aws:iam::${ACCOUNT_ID}:policy/*`],
};

export interface Deployment {
  /** As it would be on AWS. */
  apiUrl: string;
  stack: StackSettings;
}

/** Does what `cdk deploy` does with an assembly, without the seconds that the CDK's command takes to load. */
export async function deployInto({ config, s3 }: Clients, { template, zips }: Assembly): Promise<Deployment> {
  const Bucket = `cdk-${QUALIFIER}-assets-${ACCOUNT_ID}-${config.region}`;
  await s3.createBucket({ Bucket });
  for (const [Key, Body] of Object.entries(zips)) await s3.putObject({ Bucket, Key, Body });

  const cloudFormation = new CloudFormation(config);
  const StackName = DEFAULT_STACK_NAME;
  await cloudFormation.createStack({ StackName, TemplateBody: template, Capabilities: ['CAPABILITY_NAMED_IAM'] });
  const [stack] = (await cloudFormation.describeStacks({ StackName })).Stacks ?? [];
  const [anyFunction] = (await new Lambda(config).listFunctions({})).Functions ?? [];
  const apiUrl = outputOf(stack, 'apiUrl');
  const settings = anyFunction?.Environment?.Variables?.[STACK_SETTINGS_VARIABLE];
  if (!apiUrl || !settings) throw new Error(`The stack is ${stack?.StackStatus}: ${stack?.StackStatusReason}`);
  return { apiUrl, stack: settingsFrom(settings) };
}
