import { CloudWatchLogsClient } from '@aws-sdk/client-cloudwatch-logs';
import { lazyClient } from './client';

export const cloudWatchLogs: () => CloudWatchLogsClient = lazyClient((config) => new CloudWatchLogsClient(config));
