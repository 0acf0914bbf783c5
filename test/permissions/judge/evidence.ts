// What a local cloud has to hand over before it stops, for its calls to be judged.
import { paginateDescribeTags } from '@aws-sdk/client-ec2';
import { Lambda } from '@aws-sdk/client-lambda';
import type { PolicyDocument } from '../../../lib/resources/identity/documents';
import type { StackSettings } from '../../../lib/stack-settings';
import type { LocalState } from '../../../local-cloud';
import { type LoggedCall, readCallLog } from '../../../local-cloud/endpoint/call-log';
import { type Clients, clientsOf } from '../../../local-cloud/endpoint/clients';

export type Tags = Record<string, string>;

export interface Evidence {
  stack: StackSettings;
  calls: LoggedCall[];
  /** The policies of each function's role as deployed, by the function's name, which is also its `caller`. */
  functions: Record<string, PolicyDocument[]>;
  /** The roles that functions may assume, by ARN, each with the functions that it trusts. */
  roles: Record<string, { policies: PolicyDocument[]; trusted: string[] }>;
  /** Managed policies by ARN: the stack's, and those that a machine's role was given. */
  managed: Record<string, PolicyDocument>;
  /** By id. Auto Scaling's launches are not in the log, so instances are known only from here. */
  ec2Tags: Record<string, Tags>;
}

export const parsePolicy = (text: string): PolicyDocument =>
  JSON.parse(text.trimStart().startsWith('{') ? text : decodeURIComponent(text));

export async function managedPolicy({ iam }: Clients, PolicyArn: string): Promise<PolicyDocument> {
  const { Policy } = await iam.getPolicy({ PolicyArn });
  const { PolicyVersion } = await iam.getPolicyVersion({ PolicyArn, VersionId: Policy.DefaultVersionId });
  return parsePolicy(PolicyVersion.Document);
}

async function policiesOfRole(aws: Clients, roleArn: string): Promise<PolicyDocument[]> {
  const RoleName = roleArn.split('/').at(-1);
  const { PolicyNames } = await aws.iam.listRolePolicies({ RoleName });
  const { AttachedPolicies } = await aws.iam.listAttachedRolePolicies({ RoleName });
  const inline = async (PolicyName) =>
    parsePolicy((await aws.iam.getRolePolicy({ RoleName, PolicyName })).PolicyDocument);
  return Promise.all([
    ...PolicyNames.map(inline),
    ...AttachedPolicies.map(({ PolicyArn }) => managedPolicy(aws, PolicyArn)),
  ]);
}

/** Read while the stack is there: a test may undeploy it. */
export async function readDeployed({ awsEndpoint, region, stack }: LocalState) {
  const aws = clientsOf(awsEndpoint, region);
  const { Functions } = await new Lambda(aws.config).listFunctions({});
  const functions = await Promise.all(
    Functions.map(async ({ FunctionName, Role }) => [FunctionName, await policiesOfRole(aws, Role)]),
  );
  const managed = { [stack.boundaryArn]: await managedPolicy(aws, stack.boundaryArn) };
  const { Role } = await aws.iam.getRole({ RoleName: stack.cleanupRoleArn.split('/').at(-1) });
  const principals = parsePolicy(Role.AssumeRolePolicyDocument).Statement.flatMap(({ Principal }) => Principal.AWS);
  const trusted = Functions.filter((each) => principals.includes(each.Role)).map(({ FunctionName }) => FunctionName);
  const roles = { [Role.Arn]: { policies: await policiesOfRole(aws, Role.Arn), trusted } };
  return { functions: Object.fromEntries(functions), roles, managed };
}

export async function gatherEvidence(
  state: LocalState,
  deployed: Pick<Evidence, 'functions' | 'roles' | 'managed'>,
): Promise<Evidence> {
  const aws = clientsOf(state.awsEndpoint, state.region);
  const calls = readCallLog(state.callLog);

  const ec2Tags: Evidence['ec2Tags'] = {};
  for await (const { Tags } of paginateDescribeTags({ client: aws.ec2 }, {})) {
    for (const { ResourceId, Key, Value } of Tags) ec2Tags[ResourceId] = { ...ec2Tags[ResourceId], [Key]: Value };
  }

  const managed = { ...deployed.managed };
  const boundaries = calls.flatMap(({ params, error }) => (error ? [] : (params.PermissionsBoundary ?? [])));
  for (const arn of new Set(boundaries as string[])) {
    // One that a test has deleted again allows nothing.
    managed[arn] ??= await managedPolicy(aws, arn).catch(() => ({ Version: '2012-10-17', Statement: [] }));
  }
  return { ...deployed, stack: state.stack, calls, managed, ec2Tags };
}
