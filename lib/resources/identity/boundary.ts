// What keeps a cluster's roles from the stack and from other clusters, whatever policies a spec attaches to them.
import { machinesPrefix } from '../../protocol/layout';
import type { MachineRole } from '../../protocol/machine-config';
import type { StackSettings } from '../../stack-settings';
import { regionalArn } from '../shared/permissions';
import { CLUSTER_ID_TAG } from '../shared/tags';
import { actions, allow, policyVariable, type Statement } from './documents';
import { bucketArn, iamArn, ROLE_TAG } from './names';
import { bucketAccess, bucketStatements } from './policies';

const OWN_CLUSTER = policyVariable(`aws:PrincipalTag/${CLUSTER_ID_TAG}`);
const OWN_ROLE = `aws:PrincipalTag/${ROLE_TAG}`;
const MACHINE_ROLES: MachineRole[] = ['worker', 'control-plane'];

/** All but the bucket and the key, of which machines need a part. */
function stackParts(stack: StackSettings): string[] {
  return [
    regionalArn(stack, 'dynamodb', `table/${stack.table}*`),
    regionalArn(stack, 'ssm', `document/${stack.commandDocument}`),
    regionalArn(stack, 'cloudformation', `stack/${stack.name}/*`),
    regionalArn(stack, 'lambda', `function:${stack.name}-*`),
    regionalArn(stack, 'states', `stateMachine:${stack.name}-*`),
    regionalArn(stack, 'states', `execution:${stack.name}-*`),
  ];
}

function denyMachines(stack: StackSettings, Condition: Statement['Condition']): Statement {
  // Policies have little room, and a role can act only in its own account anyway.
  const arn = (service: string, resource?: string): string =>
    regionalArn({ ...stack, accountId: '*' }, service, resource);
  return {
    Effect: 'Deny',
    Action: ['ec2:*', 'ec2-instance-connect:*', 'autoscaling:*', 'ssm:*'],
    Resource: [...['instance', 'volume', 'launch-template'].map((type) => arn('ec2', `${type}/*`)), arn('autoscaling')],
    Condition,
  };
}

const OF_ANOTHER_CLUSTER = {
  Null: { [`aws:ResourceTag/${CLUSTER_ID_TAG}`]: 'false' },
  StringNotEquals: { [`aws:ResourceTag/${CLUSTER_ID_TAG}`]: OWN_CLUSTER },
};
const OF_A_CONTROL_PLANE = { StringEquals: { [`aws:ResourceTag/${ROLE_TAG}`]: 'control-plane' } };

/**
 * The most that any role of a cluster can do. It lets the policies that a spec attaches work, however wide, but never
 * on IAM, on the stack's own parts, or on another cluster's machines and secrets. It knows a role's cluster by its tags.
 */
export function boundaryStatements(stack: StackSettings): Statement[] {
  const heldTo = (role: MachineRole): Statement[] =>
    bucketStatements(stack, OWN_CLUSTER, role).map((statement) => ({
      ...statement,
      Condition: { ...statement.Condition, StringEquals: { [OWN_ROLE]: role } },
    }));
  const storage = [bucketArn(stack, stack.bucket), bucketArn(stack, stack.bucket, '*'), stack.keyArn];
  return [
    {
      Effect: 'Allow',
      NotAction: ['iam:*', 'organizations:*', 'account:*'],
      NotResource: [...storage, ...stackParts(stack)],
    },
    allow(actions('iam', 'CreateServiceLinkedRole Get* List*')),
    ...MACHINE_ROLES.flatMap(heldTo),
    denyMachines(stack, OF_ANOTHER_CLUSTER),
    denyMachines(stack, { ...OF_A_CONTROL_PLANE, StringNotEquals: { [OWN_ROLE]: 'control-plane' } }),
  ];
}

/** A role has one boundary. Where a spec names another, these go in the role's own policy, and keep our limits. */
export function guardStatements(stack: StackSettings, role: MachineRole | 'service-account'): Statement[] {
  return [
    { Effect: 'Deny', Action: '*', Resource: stackParts(stack) },
    {
      Effect: 'Deny',
      NotAction: actions('iam', 'Get* List*'),
      Resource: ['role', 'instance-profile'].map((type) => iamArn(stack, `${type}${stack.rolePath}*`)),
    },
    denyMachines(stack, OF_ANOTHER_CLUSTER),
    ...(role === 'control-plane'
      ? [{ Effect: 'Deny' as const, NotAction: actions('kms', 'Decrypt GenerateDataKey'), Resource: stack.keyArn }]
      : [{ Effect: 'Deny' as const, Action: '*', Resource: stack.keyArn }, denyMachines(stack, OF_A_CONTROL_PLANE)]),
  ];
}

/**
 * The bucket's own policy holds every cluster's role to its folders, whatever its boundary and whichever stack made
 * it. A role's own policy cannot: there, "all but these keys" would take in every other bucket too.
 */
export function bucketPolicyStatements(stack: Pick<StackSettings, 'partition' | 'bucket'>): Statement[] {
  const deny = { Effect: 'Deny', Principal: { AWS: '*' } } as const;
  const bucket = bucketArn(stack, stack.bucket);
  const everything = [bucket, bucketArn(stack, stack.bucket, '*')];
  const writes = actions('s3', 'PutObject DeleteObject AbortMultipartUpload');
  const heldTo = (role: MachineRole): Statement[] => {
    const { prefixes, read, written } = bucketAccess(stack, OWN_CLUSTER, role);
    // AWS does not say that a bucket's policy can name the calling instance. If it could not, no machine could report.
    const reports = bucketArn(stack, stack.bucket, `${machinesPrefix(OWN_CLUSTER)}*`);
    const Condition = { StringEquals: { [OWN_ROLE]: role } };
    return [
      { ...deny, Action: 's3:GetObject', NotResource: read, Condition },
      { ...deny, Action: writes, NotResource: [reports, ...written], Condition },
      {
        ...deny,
        Action: 's3:ListBucket',
        Resource: bucket,
        Condition: { ...Condition, StringNotLike: { 's3:prefix': prefixes } },
      },
    ];
  };
  const ofCluster = { Null: { [OWN_ROLE]: 'false' } };
  return [
    { ...deny, NotAction: ['s3:GetObject', 's3:ListBucket', ...writes], Resource: everything, Condition: ofCluster },
    {
      ...deny,
      Action: 's3:*',
      Resource: everything,
      Condition: { ...ofCluster, StringNotEquals: { [OWN_ROLE]: MACHINE_ROLES } },
    },
    ...MACHINE_ROLES.flatMap(heldTo),
  ];
}
