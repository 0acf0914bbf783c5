import { existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, join, sep } from 'node:path';
import { Lambda } from '@aws-sdk/client-lambda';
import { unzipSync } from 'fflate';
import { unless } from '../../lib/aws/errors';
import { built } from '../../lib/package-root';
import { sha256 } from '../../lib/sha256';
import type { Clients } from '../endpoint/clients';
import type { Installed } from './sandbox';

export interface Site {
  moto: Clients;
  /** Where functions send their AWS calls. */
  awsEndpoint: string;
  /** Answers for every other site, as `MAKERS/HOST/PATH`. */
  makersUrl: string;
  /** Answers for API Gateway's sites and CloudFormation's, in the same way. */
  bridgeUrl: string;
  /** Takes the unpacked code. */
  folder: string;
  logs: string;
}

function unpack(zip: Uint8Array, parent: string): string {
  const folder = join(parent, sha256(zip).slice(0, 16));
  if (existsSync(folder)) return folder;
  for (const [name, content] of Object.entries(unzipSync(zip))) {
    const path = join(folder, name);
    if (name.endsWith('/') || !path.startsWith(folder + sep)) continue;
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, content);
  }
  // As on Lambda, no package.json above the code says what kind of module it is.
  writeFileSync(join(parent, 'package.json'), '{}');
  return folder;
}

/** Unpacks the zip that a function was deployed with. Gives nothing if there is no such function. */
export async function install(name: string, site: Site): Promise<Installed | undefined> {
  const found = await unless(new Lambda(site.moto.config).getFunction({ FunctionName: name }), 'ResourceNotFound');
  const [, Bucket, Key] = /^s3:\/\/([^/]+)\/(.+)$/.exec(found?.Code?.Location ?? '') ?? [];
  if (!found?.Configuration || !Key) return undefined;
  const { FunctionArn = '', Handler = '', MemorySize = 128, Timeout = 3, Environment } = found.Configuration;
  const zip = await (await site.moto.s3.getObject({ Bucket, Key })).Body?.transformToByteArray();
  const folder = unpack(zip ?? new Uint8Array(), site.folder);
  return {
    name,
    arn: FunctionArn,
    folder,
    timeoutSeconds: Timeout,
    logFile: join(site.logs, `${name}.log`),
    environment: {
      ...Environment?.Variables,
      _HANDLER: Handler,
      LAMBDA_TASK_ROOT: folder,
      TZ: 'UTC',
      AWS_LAMBDA_FUNCTION_NAME: name,
      AWS_LAMBDA_FUNCTION_VERSION: '$LATEST',
      AWS_LAMBDA_FUNCTION_MEMORY_SIZE: String(MemorySize),
      AWS_REGION: site.moto.config.region,
      AWS_ENDPOINT_URL: site.awsEndpoint,
      SLIPWAY_LOCAL_MAKERS: site.makersUrl,
      SLIPWAY_LOCAL_BRIDGE: site.bridgeUrl,
      // Lambda's runtime has the AWS SDK, which the CDK's own functions count on.
      NODE_PATH: join(createRequire(built('bin/app.js')).resolve('@aws-sdk/client-lambda/package.json'), '../../..'),
      // The call log shows the access key as the caller.
      AWS_ACCESS_KEY_ID: name,
      AWS_SECRET_ACCESS_KEY: 'local',
      AWS_CONFIG_FILE: '/dev/null',
      AWS_SHARED_CREDENTIALS_FILE: '/dev/null',
      AWS_EC2_METADATA_DISABLED: 'true',
      AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED: 'true',
    },
  };
}
