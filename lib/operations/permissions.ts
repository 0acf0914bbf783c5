// What each function may do, put together from what the code that it runs declares.

import { addonPermissions } from '../addons/permissions';
import type { Permission } from '../aws/permission';
import { decisionPermissions } from '../inspect/decision';
import { planPermissions } from '../inspect/plan';
import { launchablePermissions } from '../inspect/preflight/launchable';
import { dependencyPermissions } from '../inspect/validation/dependencies';
import { PHASE_EVENT } from '../protocol/events';
import { keys } from '../protocol/layout';
import { allResources, wantedResources } from '../resources';
import { instancePermissions } from '../resources/compute/instances';
import { listBucket, onObjects } from '../resources/identity/permissions';
import { targetHealthPermission } from '../resources/load-balancer/target-health';
import { anywhere, onOwned, regionalArn } from '../resources/shared/permissions';
import type { Resource } from '../resources/shared/resource';
import { STACK_TAG } from '../resources/shared/tags';
import type { StackSettings } from '../stack-settings';
import { heldFolder, holdPermission } from '../stages/shared/held-backup';
import { LIST_INDEX } from '../store/table/schema';
import { executionArn } from './lifecycle/executions';
import { expiryPermissions, purgePermissions } from './sweep/permissions';

export type FunctionName = 'apply' | 'delete' | 'restore' | 'retire' | 'sweep' | 'events' | 'api';
type Machine = keyof StackSettings['stateMachines'];

const OPERATIONS: Machine[] = ['apply', 'delete', 'restore'];

function onTable(stack: StackSettings, ...actions: string[]): Permission {
  const table = regionalArn(stack, 'dynamodb', `table/${stack.table}`);
  return {
    actions: actions.map((action) => `dynamodb:${action}`),
    resources: [table, `${table}/index/${LIST_INDEX.name}`],
  };
}

function starts({ stateMachines }: StackSettings, ...machines: Machine[]): Permission {
  return { actions: ['states:StartExecution'], resources: machines.map((name) => stateMachines[name]) };
}

function onExecutions({ stateMachines }: StackSettings, action: string, ...machines: Machine[]): Permission {
  return { actions: [`states:${action}`], resources: machines.map((name) => executionArn(stateMachines[name], '*')) };
}

function ofResources(
  stack: StackSettings,
  resources: Resource[],
  ...uses: ('observe' | 'ensure' | 'remove')[]
): Permission[] {
  return resources.flatMap((resource) => uses.flatMap((use) => resource.permissions(stack)[use]));
}

function onOurGroups(stack: StackSettings, ...actions: string[]): Permission {
  return {
    actions: actions.map((action) => `autoscaling:${action}`),
    resources: ['*'],
    conditions: { StringEquals: { [`aws:ResourceTag/${STACK_TAG}`]: stack.name } },
  };
}

function onAllowedBuckets({ allowed: { buckets } }: StackSettings): Permission[] {
  if (buckets.length === 0) return [];
  return [
    { actions: ['s3:ListBucket'], resources: buckets },
    { actions: ['s3:GetObject'], resources: buckets.map((bucket) => `${bucket}/*`) },
    {
      // A copy of a backup is encrypted with its own bucket's key, whichever that is.
      actions: ['kms:Decrypt'],
      resources: ['*'],
      conditions: { StringLike: { 'kms:EncryptionContext:aws:s3:arn': buckets.flatMap((arn) => [arn, `${arn}/*`]) } },
    },
  ];
}

export function functionPermissions(stack: StackSettings): Record<FunctionName, Permission[]> {
  const closes: Permission[] = [
    onTable(stack, 'GetItem', 'UpdateItem'),
    onObjects(stack, 'PutObject DeleteObject', keys.record('*')),
    onObjects(stack, 'PutObject', keys.lease('*')),
    {
      actions: ['events:PutEvents'],
      resources: [regionalArn(stack, 'events', 'event-bus/default')],
      conditions: { 'ForAllValues:StringEquals': { 'events:source': PHASE_EVENT.source } },
    },
  ];
  const readsStatus = [...instancePermissions, listBucket(stack), onObjects(stack, 'GetObject', keys.status('*', '*'))];
  const diagnoses = [
    ...readsStatus,
    targetHealthPermission,
    onObjects(stack, 'GetObject', keys.boot('*', '*'), keys.logs('*', '*'), keys.drill('*')),
    onOwned(stack, 'ec2:GetConsoleOutput'),
    onExecutions(stack, 'GetExecutionHistory', ...OPERATIONS),
  ];
  // Whoever closes a failed create captures its evidence first.
  const reconciles = [
    ...closes,
    ...diagnoses,
    starts(stack, ...OPERATIONS),
    onExecutions(stack, 'DescribeExecution', ...OPERATIONS),
  ];
  const requests = [
    ...reconciles,
    onTable(stack, 'PutItem', 'Query', 'BatchGetItem'),
    onExecutions(stack, 'StopExecution', ...OPERATIONS),
    onExecutions(stack, 'DescribeExecution', 'sweep'),
  ];
  const commands: Permission[] = [
    ...readsStatus,
    onObjects(stack, 'PutObject', keys.commandRequest('*', '*')),
    onObjects(stack, 'GetObject', keys.commandResult('*', '*')),
    { actions: ['ssm:SendCommand'], resources: [regionalArn(stack, 'ssm', `document/${stack.commandDocument}`)] },
    {
      actions: ['ssm:SendCommand'],
      resources: [regionalArn(stack, 'ec2', 'instance/*')],
      conditions: { StringEquals: { [`ssm:resourceTag/${STACK_TAG}`]: stack.name } },
    },
    anywhere('ssm:GetCommandInvocation'),
  ];
  const steps = [...closes, ...commands];
  const validates = [
    ...readsStatus,
    targetHealthPermission,
    onObjects(stack, 'GetObject', keys.drill('*'), keys.boot('*', '*')),
    ...ofResources(stack, wantedResources, 'observe'),
    ...dependencyPermissions,
  ];
  const converges = [
    ...steps,
    ...validates,
    ...ofResources(stack, wantedResources, 'ensure'),
    ...addonPermissions(stack),
    ...onAllowedBuckets(stack),
    onObjects(stack, 'GetObject', keys.pki('*')),
    onObjects(stack, 'GetObject PutObject', 'backups/*'),
    { actions: ['kms:Decrypt', 'kms:GenerateDataKey'], resources: [stack.keyArn] },
    anywhere('ec2:DescribeInstances', 'pricing:GetProducts'),
    onOurGroups(stack, 'TerminateInstanceInAutoScalingGroup', 'CompleteLifecycleAction'),
  ];
  return {
    apply: [
      ...converges,
      ...diagnoses,
      ...decisionPermissions(stack),
      holdPermission(stack),
      ...ofResources(stack, wantedResources, 'remove'),
      onOurGroups(stack, 'EnterStandby'),
      starts(stack, 'apply', 'delete'),
    ],
    restore: [
      ...converges,
      ...launchablePermissions(stack),
      holdPermission(stack),
      onObjects(stack, 'PutObject', keys.drill('*')),
      starts(stack, 'restore'),
    ],
    delete: [
      ...purgePermissions(stack),
      ...steps,
      ...ofResources(stack, allResources, 'observe', 'remove'),
      starts(stack, 'delete'),
    ],
    retire: [
      ...commands,
      onTable(stack, 'GetItem'),
      anywhere('ec2:DescribeInstances'),
      onOurGroups(stack, 'CompleteLifecycleAction'),
    ],
    events: [...reconciles, onTable(stack, 'PutItem'), anywhere('ec2:DescribeInstances'), starts(stack, 'retire')],
    sweep: [
      ...expiryPermissions(stack),
      ...requests,
      ...validates,
      starts(stack, 'retire'),
      anywhere('ec2:DescribeTags', 'autoscaling:DescribeTags'),
      onObjects(stack, 'GetObject', keys.backupStore('*')),
      onObjects(
        stack,
        'DeleteObject',
        'backups/*',
        keys.commandRequest('*', '*'),
        keys.commandResult('*', '*'),
        `${heldFolder('*')}*`,
      ),
    ],
    api: [
      ...requests,
      ...validates,
      ...commands,
      ...planPermissions(stack),
      ...onAllowedBuckets(stack),
      starts(stack, 'sweep'),
      onObjects(stack, 'GetObject', 'backups/*/manifest.json', keys.record('*'), keys.lease('*')),
    ],
  };
}
