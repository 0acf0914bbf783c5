import { SecretsManagerClient } from '@aws-sdk/client-secrets-manager';
import { lazyClient } from './client';

export const secretsManager: () => SecretsManagerClient = lazyClient((config) => new SecretsManagerClient(config));
