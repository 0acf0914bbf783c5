import type { ErrorCode } from '../error-codes';
import { ApiError } from './errors';

export interface Credentials {
  accessKeyId: string;
  secretAccessKey: string;
  sessionToken?: string;
}

export type CredentialSource = Credentials | (() => Promise<Credentials>);

export interface HttpRequest {
  method: string;
  url: URL;
  headers: Record<string, string>;
  body?: string;
}

/** Gives the headers to send. */
export type Signer = (request: HttpRequest) => Promise<Record<string, string>>;

/** The AWS SDK's usual chain: environment, profile, single sign-on, container and instance roles. */
export function defaultCredentials(): () => Promise<Credentials> {
  let chain: Promise<() => Promise<Credentials>> | undefined;
  return async () => {
    chain ??= import('@aws-sdk/credential-provider-node').then(({ defaultProvider }) => defaultProvider());
    try {
      return await (await chain)();
    } catch (error) {
      const detail = `No usable AWS credentials: ${(error as Error).message}`;
      const hint = 'Set AWS_PROFILE or the AWS_ACCESS_KEY_ID variables, or run `aws sso login`.';
      throw new ApiError({ status: 401, code: 'NoCredentials' satisfies ErrorCode, detail, hint }, { cause: error });
    }
  };
}

export function regionOfUrl(apiUrl: string): string | undefined {
  return /\.execute-api\.([a-z0-9-]+)\./.exec(apiUrl)?.[1];
}

export function sigV4(region: string, credentials: CredentialSource): Signer {
  return async ({ method, url, headers, body }) => {
    const [{ SignatureV4 }, { Sha256 }] = await Promise.all([
      import('@smithy/signature-v4'),
      import('@aws-crypto/sha256-js'),
    ]);
    const signed = await new SignatureV4({ service: 'execute-api', region, credentials, sha256: Sha256 }).sign({
      method,
      protocol: url.protocol,
      hostname: url.hostname,
      path: url.pathname,
      query: Object.fromEntries(url.searchParams),
      headers: { ...headers, host: url.host },
      body,
    });
    return signed.headers;
  };
}
