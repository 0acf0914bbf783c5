import { Logger } from '@aws-lambda-powertools/logger';

export const log: Logger = new Logger({ serviceName: 'slipway' });
