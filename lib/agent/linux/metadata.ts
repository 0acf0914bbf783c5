import { readFile } from 'node:fs/promises';
import { instanceArn } from '../../protocol/layout';
import { partitionOf } from '../../protocol/partitions';
import { NotReady } from '../base/errors';
import type { Identity } from '../base/host';

const TIMEOUT_MS = 5_000;

interface IdentityDocument {
  instanceId: string;
  availabilityZone: string;
  privateIp: string;
  region: string;
  accountId: string;
}

/** Asks IMDSv2, and honours the same two variables as the AWS SDK. */
async function askMetadata(env: NodeJS.ProcessEnv): Promise<string> {
  if (env.AWS_EC2_METADATA_DISABLED === 'true') {
    throw new Error('The agent runs only on EC2, and AWS_EC2_METADATA_DISABLED is set.');
  }
  const ask = async (path: string, init: RequestInit): Promise<string> => {
    const url = new URL(`/latest/${path}`, env.AWS_EC2_METADATA_SERVICE_ENDPOINT ?? 'http://169.254.169.254');
    const response = await fetch(url, { ...init, signal: AbortSignal.timeout(TIMEOUT_MS) }).catch((cause: unknown) => {
      throw new NotReady('The instance metadata service does not answer', { cause });
    });
    if (!response.ok) throw new NotReady(`The instance metadata service answered ${response.status} for ${path}`);
    return response.text();
  };

  const token = await ask('api/token', { method: 'PUT', headers: { 'x-aws-ec2-metadata-token-ttl-seconds': '60' } });
  return ask('dynamic/instance-identity/document', { headers: { 'x-aws-ec2-metadata-token': token } });
}

/** Where the image names a file with the instance's identity document, the metadata service is not asked. */
export async function readIdentity(env: NodeJS.ProcessEnv = process.env): Promise<Identity> {
  const text = await (env.SLIPWAY_IDENTITY_FILE ? readFile(env.SLIPWAY_IDENTITY_FILE, 'utf8') : askMetadata(env));
  const { instanceId, availabilityZone, privateIp, region, accountId } = JSON.parse(text) as IdentityDocument;
  const arn = instanceArn({ partition: partitionOf(region).name, region, accountId }, instanceId);
  return { instanceId, zone: availabilityZone, address: privateIp, arn };
}
