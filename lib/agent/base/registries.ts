// Credentials for private registries and chart repositories. They are read at each use, and no message quotes them.
import { GetSecretValueCommand } from '@aws-sdk/client-secrets-manager';
import { errorName, isDenied, isError } from '../../aws/errors';
import { secretsManager } from '../../aws/secrets-manager';
import { Failure, messageOf } from '../../failure';
import type { MachineConfig } from '../../protocol/machine-config';
import type { Registry } from '../../spec/schema';
import { NotReady } from './errors';

export interface Credentials {
  username: string;
  password: string;
}

const withoutUsualPort = (host: string): string => host.toLowerCase().replace(/:443$/, '');

export function registryOf({ cluster }: Pick<MachineConfig, 'cluster'>, host: string): Registry | undefined {
  return cluster.registries?.find((each) => withoutUsualPort(each.host) === withoutUsualPort(host));
}

/** The parser's own error would quote the secret. */
function parsed(text = ''): Partial<Record<keyof Credentials, unknown>> {
  try {
    return { ...JSON.parse(text) };
  } catch {
    return {};
  }
}

export async function credentialsOf({ host, secretArn }: Registry): Promise<Credentials> {
  const subject = `the secret of ${host}, ${secretArn},`;
  const refuse = (problem: string, hint: string): Failure =>
    new Failure('RegistrySecretUnusable', `${subject} ${problem}`, hint);
  const { SecretString } = await secretsManager()
    .send(new GetSecretValueCommand({ SecretId: secretArn }))
    .catch((error: unknown) => {
      // The role may have been given the right a moment ago.
      if (isDenied(error)) throw new NotReady(`${subject} cannot be read by this machine's role: ${messageOf(error)}`);
      if (!isError(error, 'ResourceNotFound', 'InvalidRequest', 'DecryptionFailure')) throw error;
      throw refuse(
        `cannot be read: ${errorName(error)}`,
        'Check that it exists and has a value, and that its key is enabled.',
      );
    });
  const { username, password } = parsed(SecretString);
  if (typeof username === 'string' && typeof password === 'string' && username && password)
    return { username, password };
  throw refuse('is not JSON with a username and a password', 'Store it as {"username": "…", "password": "…"}.');
}
