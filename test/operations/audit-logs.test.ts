// Which log groups the sweep removes. CloudWatch Logs is a mock here, since the local cloud lets no event expire.
import { CloudWatchLogsClient } from '@aws-sdk/client-cloudwatch-logs';
import { expireAuditLogs } from '../../lib/operations/sweep/audit-logs';
import { STACK_SETTINGS_VARIABLE } from '../../lib/stack-settings';
import { testStack } from '../support/resources';

const daysAgo = (days: number) => Date.now() - days * 86_400_000;
const EXPIRED = {
  storedBytes: 0,
  retentionInDays: 30,
  creationTime: daysAgo(400),
  logStreams: [{ lastIngestionTime: daysAgo(32) }],
};
const GROUPS = {
  expired: EXPIRED,
  living: EXPIRED,
  'has-bytes': { ...EXPIRED, storedBytes: 1 },
  'kept-for-ever': { ...EXPIRED, retentionInDays: undefined },
  'size-lags': { ...EXPIRED, logStreams: [{ lastIngestionTime: daysAgo(1) }] },
  'no-answer': { ...EXPIRED, logStreams: undefined },
  young: { ...EXPIRED, creationTime: daysAgo(1), logStreams: [] },
};

test("only a deleted cluster's group goes, and only when its size and its last event both show it empty", async () => {
  process.env[STACK_SETTINGS_VARIABLE] = JSON.stringify(testStack);
  const deleted = [];
  const logGroups = Object.entries(GROUPS).map(([id, group]) => ({
    ...group,
    logGroupName: `/slipway/${testStack.name}/demo/${id}`,
  }));
  jest.spyOn(CloudWatchLogsClient.prototype, 'send').mockImplementation(async (command) => {
    const id = command.input.logGroupName?.split('/').at(-1);
    if (command.constructor.name === 'DeleteLogGroupCommand') deleted.push(id);
    return id ? GROUPS[id] : { logGroups };
  });
  await expireAuditLogs(new Set(['living']), () => true);
  expect(deleted).toEqual(['expired']);
});
