// Removes a deleted cluster's log group once CloudWatch has let its last event expire.
import { DescribeLogStreamsCommand } from '@aws-sdk/client-cloudwatch-logs';
import { cloudWatchLogs } from '../../aws/logs';
import {
  clusterIdOfLogGroup,
  deleteLogGroup,
  listLogGroups,
  logGroupName,
  type NamedLogGroup,
} from '../../resources/audit/log-groups';
import { stackSettings } from '../../stack-settings';

const DAY_MS = 86_400_000;

/** Its size and its last event's time both lag, so both must say so, with a day to spare. */
async function isEmpty({ logGroupName, storedBytes, retentionInDays, creationTime }: NamedLogGroup): Promise<boolean> {
  if (storedBytes !== 0 || !retentionInDays || !creationTime) return false;
  const isExpired = (time: number): boolean => time + (retentionInDays + 1) * DAY_MS < Date.now();
  if (!isExpired(creationTime)) return false;
  const newest = new DescribeLogStreamsCommand({ logGroupName, orderBy: 'LastEventTime', descending: true, limit: 1 });
  const { logStreams } = await cloudWatchLogs().send(newest);
  return logStreams?.every(({ lastIngestionTime = 0 }) => isExpired(lastIngestionTime)) ?? false;
}

/** `known` are the ids of the clusters that exist. */
export async function expireAuditLogs(known: Set<string>, inTime: () => boolean): Promise<void> {
  for (const group of await listLogGroups(logGroupName(stackSettings()))) {
    if (known.has(clusterIdOfLogGroup(group.logGroupName)) || !inTime()) continue;
    if (await isEmpty(group)) await deleteLogGroup(group.logGroupName);
  }
}
