// What machines may do. Written by hand, because AWS's managed policies reach every cluster of an account.

import {
  backupsPrefix,
  clusterPrefix,
  controlPlanePrefix,
  keys,
  machinesPrefix,
  membersPrefix,
  STAGED_PREFIX,
  sharedPrefix,
} from '../../protocol/layout';
import type { MachineRole } from '../../protocol/machine-config';
import { clusterIdPattern } from '../../spec/names';
import type { ClusterSpec, Registry } from '../../spec/schema';
import type { StackSettings } from '../../stack-settings';
import { logGroupArn, shipsAuditLog } from '../audit/log-groups';
import { regionalArn } from '../shared/permissions';
import { CLUSTER_ID_TAG, RESOURCE_TAG } from '../shared/tags';
import { actions, allow, type PolicyDocument, policyDocument, policyVariable, type Statement } from './documents';
import {
  autoscalerStatements,
  cloudControllerStatements,
  type Edition,
  storageStatements,
} from './kubernetes-statements';
import { bucketArn, s3Folder } from './names';

export interface PolicySubject {
  resolved?: { hasShippedAuditLog?: boolean };
  name: string;
  /** Absent before the cluster is created. */
  id?: string;
  spec: ClusterSpec;
  stack: StackSettings;
  /** A cluster that started from a backup may read it even with backups off. */
  restoreFrom?: { backupId: string };
}

/** To be shown with a policy that was made without an id. */
export const POLICY_BEFORE_ID =
  'The cluster has no id yet, so this policy matches every id that a cluster of this name could get, and it lacks the ' +
  'rights to make load balancers for Services. Print it again after the create, and replace it.';

/** Without an id, a pattern stands for it: see `POLICY_BEFORE_ID`. */
export function machinePolicy(cluster: PolicySubject, role: MachineRole, edition: Edition = 'current'): PolicyDocument {
  const { spec, stack } = cluster;
  const id = cluster.id ?? clusterIdPattern(cluster.name);
  const statements = [
    ...bucketStatements(stack, id, role, spec.backup.enabled || cluster.restoreFrom !== undefined, edition),
    // The two services of messages have no actions but those of Systems Manager's agent.
    allow([...actions('ssm', 'UpdateInstanceInformation ListInstanceAssociations'), 'ssmmessages:*', 'ec2messages:*']),
    ...(spec.iam.ecrPull
      ? [
          allow(
            actions('ecr', 'GetAuthorizationToken BatchCheckLayerAvailability BatchGetImage GetDownloadUrlForLayer'),
          ),
        ]
      : []),
    ...registryStatements(stack, spec.registries ?? []),
    // The agent finds its extra volumes by their ids.
    ...(role === 'worker' && spec.workers.some(({ volumes }) => volumes.length > 0)
      ? [allow(['ec2:DescribeVolumes'])]
      : []),
    ...(role === 'worker'
      ? []
      : [
          ...etcdVolumeStatements(stack, id),
          ...(spec.backup.enabled && spec.backup.copyTo ? copyStatements(stack, id, spec.backup.copyTo) : []),
          ...(shipsAuditLog(spec) || cluster.resolved?.hasShippedAuditLog ? [auditStatement(stack, id)] : []),
          ...cloudControllerStatements(stack, cluster.id, edition),
          ...storageStatements(stack, id, edition),
          ...autoscalerStatements(id),
        ]),
  ];
  return policyDocument(edition === 'older' ? statements : withPlainOnesJoined(statements));
}

/** IAM takes 10,240 characters of a role's own policies, and a control plane's comes close. */
function withPlainOnesJoined(statements: Statement[]): Statement[] {
  const isPlain = ({ Resource, Condition }: Statement): boolean => Resource === '*' && !Condition;
  const joined = allow(statements.filter(isPlain).flatMap(({ Action = [] }) => Action));
  return [...statements.filter((each) => !isPlain(each)), joined];
}

interface BucketAccess {
  /** Patterns of the keys that it may list. The other fields hold ARNs. */
  prefixes: string[];
  read: string[];
  /** The calling instance's own folder. */
  reports: string;
  written: string[];
}

export function bucketAccess(
  stack: Pick<StackSettings, 'partition' | 'bucket'>,
  id: string,
  role: MachineRole,
  backups = true,
  edition: Edition = 'current',
): BucketAccess {
  const arn = (key: string): string => bucketArn(stack, stack.bucket, key);
  const kept = backups ? [`${backupsPrefix(id)}*`] : [];
  const members = [`${membersPrefix(id)}*`, ...kept];
  // Policies have little room. This one pattern takes in members/, and machines/ for the workers' proofs.
  const readByMembers = edition === 'older' ? members : [`${clusterPrefix(id)}m*`, ...kept];
  const prefixes = [
    `${sharedPrefix(id)}*`,
    ...(edition === 'older' ? [] : [`${STAGED_PREFIX}*`]),
    ...(role === 'worker' ? [] : [`${controlPlanePrefix(id)}*`, ...readByMembers]),
  ];
  return {
    prefixes,
    read: prefixes.map(arn),
    reports: arn(`${machinesPrefix(id)}${policyVariable('ec2:SourceInstanceARN')}/*`),
    written: role === 'worker' ? [] : [...members, keys.join(id)].map(arn),
  };
}

/** What a role may do with the stack's bucket and key. The boundary holds every role to the same. */
export function bucketStatements(
  stack: StackSettings,
  id: string,
  role: MachineRole,
  backups = true,
  edition: Edition = 'current',
): Statement[] {
  const { prefixes, read, reports, written } = bucketAccess(stack, id, role, backups, edition);
  const statements = [
    allow(['s3:GetObject'], read),
    // For a missing key, S3 checks this with the key as the prefix. Without it the answer is 403, not 404.
    allow(['s3:ListBucket'], bucketArn(stack, stack.bucket), { StringLike: { 's3:prefix': prefixes } }),
    allow(['s3:PutObject'], [reports]),
  ];
  if (role === 'worker') return statements;
  return [
    ...statements,
    allow(actions('s3', 'PutObject DeleteObject AbortMultipartUpload'), written),
    allow(actions('kms', 'Decrypt GenerateDataKey'), stack.keyArn, { StringLike: { 'kms:ViaService': 's3.*' } }),
  ];
}

/** Members share a role, so IAM can hold them only to the cluster's etcd volumes, and not each to its own. */
function etcdVolumeStatements(stack: StackSettings, id: string): Statement[] {
  const ours = { [`aws:ResourceTag/${CLUSTER_ID_TAG}`]: id };
  const attach = actions('ec2', 'AttachVolume DetachVolume');
  return [
    allow(attach, regionalArn(stack, 'ec2', 'instance/*'), { StringLike: ours }),
    allow(attach, regionalArn(stack, 'ec2', 'volume/*'), {
      StringLike: { ...ours, [`aws:ResourceTag/${RESOURCE_TAG}`]: 'etcd-volume/*' },
    }),
    // The key may be the spec's, a storage class's or the account's default. Only EC2 can use it this way.
    allow(actions('kms', 'CreateGrant Decrypt DescribeKey GenerateDataKeyWithoutPlaintext ReEncrypt*'), '*', {
      StringLike: { 'kms:ViaService': `ec2.${stack.region}.*` },
    }),
  ];
}

function registryStatements(stack: StackSettings, registries: Registry[]): Statement[] {
  if (registries.length === 0) return [];
  return [
    allow(['secretsmanager:GetSecretValue'], [...new Set(registries.map(({ secretArn }) => secretArn))]),
    // For a secret under a key of the company's own.
    allow(['kms:Decrypt'], '*', { StringLike: { 'kms:ViaService': `secretsmanager.${stack.region}.*` } }),
  ];
}

/** A member can add to the log, and can neither read nor remove anything. */
function auditStatement(stack: StackSettings, id: string): Statement {
  return allow(actions('logs', 'CreateLogStream PutLogEvents'), logGroupArn(stack, `/slipway/*/${id}:*`));
}

/** A copy's folder is named after its backup, whose id is the cluster's and a time. */
function copyStatements(stack: StackSettings, id: string, copyTo: string): Statement[] {
  const { bucket, prefix } = s3Folder(copyTo);
  return [
    allow(actions('s3', 'PutObject AbortMultipartUpload'), bucketArn(stack, bucket, `${prefix}${id}-????????T*`)),
    allow(actions('kms', 'Decrypt GenerateDataKey'), '*', {
      StringLike: {
        'kms:ViaService': 's3.*',
        'kms:EncryptionContext:aws:s3:arn': [bucketArn(stack, bucket), bucketArn(stack, bucket, '*')],
      },
    }),
  ];
}
