import { STSClient } from '@aws-sdk/client-sts';
import { lazyClient } from './client';

/** The SDK uses the function's own region's endpoint. A session that was opened twice does no harm. */
export const sts: () => STSClient = lazyClient((config) => new STSClient(config), { repeatableWrites: true });
