// The names of the log groups that hold clusters' audit logs, and the calls that find and remove them.
import { DeleteLogGroupCommand, type LogGroup, paginateDescribeLogGroups } from '@aws-sdk/client-cloudwatch-logs';
import { unless } from '../../aws/errors';
import { cloudWatchLogs } from '../../aws/logs';
import type { Permission } from '../../aws/permission';
import type { ClusterSpec } from '../../spec/schema';
import type { StackSettings } from '../../stack-settings';
import { anywhere, regionalArn } from '../shared/permissions';

export const shipsAuditLog = ({ api }: ClusterSpec): boolean => api.auditLogs?.cloudWatch === true;

/** `/slipway/STACK/NAME/ID`. With fewer parts, the start of all such names. */
export function logGroupName(stack: StackSettings, clusterName?: string, clusterId = ''): string {
  return `/slipway/${stack.name}/${clusterName === undefined ? '' : `${clusterName}/${clusterId}`}`;
}

export const clusterIdOfLogGroup = (name: string): string => name.slice(name.lastIndexOf('/') + 1);

export const logGroupArn = (stack: StackSettings, name: string): string =>
  regionalArn(stack, 'logs', `log-group:${name}`);

export type NamedLogGroup = LogGroup & { logGroupName: string };

export async function listLogGroups(logGroupNamePrefix: string): Promise<NamedLogGroup[]> {
  const found: LogGroup[] = [];
  for await (const page of paginateDescribeLogGroups({ client: cloudWatchLogs() }, { logGroupNamePrefix })) {
    found.push(...(page.logGroups ?? []));
  }
  return found.filter((group): group is NamedLogGroup => group.logGroupName?.startsWith(logGroupNamePrefix) === true);
}

export async function deleteLogGroup(name: string): Promise<void> {
  await unless(cloudWatchLogs().send(new DeleteLogGroupCommand({ logGroupName: name })), 'ResourceNotFound');
}

/** `names` are actions of CloudWatch Logs, separated by spaces. */
export function onLogGroups(stack: StackSettings, names: string): Permission[] {
  return [
    anywhere('logs:DescribeLogGroups'),
    {
      actions: names.split(' ').map((name) => `logs:${name}`),
      resources: [logGroupArn(stack, `${logGroupName(stack)}*`)],
    },
  ];
}
