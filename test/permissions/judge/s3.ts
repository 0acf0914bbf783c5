// S3's calls are not named like its actions, and it uses an object's KMS key with the caller's rights.
import type { LoggedCall } from '../../../local-cloud/endpoint/call-log';
import type { Check } from './check';
import type { Ledger } from './ledger';

export function s3Checks({ action, params, status }: LoggedCall, ledger: Ledger): Check[] {
  const { Bucket, Key, Keys, prefix } = params as Record<string, string> & { Keys: string[] };
  const object = `${Bucket}/${Key}`;
  const arn = (path: string): string => ledger.globalArn('s3', path);
  const on = (name: string, path = object): Check => ({ action: `s3:${name}`, resource: arn(path) });
  const lists = (start?: string): Check => ({ ...on('ListBucket', Bucket), context: start && { 's3:prefix': start } });

  function withKey(path: string, keyArn: unknown, ...actions: string[]): Check[] {
    const context = {
      'kms:ViaService': `s3.${ledger.evidence.stack.region}.amazonaws.com`,
      'kms:EncryptionContext:aws:s3:arn': arn(path),
    };
    return keyArn ? actions.map((name) => ({ action: `kms:${name}`, resource: String(keyArn), context })) : [];
  }
  const reads = (path: string): Check[] => [
    on('GetObject', path),
    ...withKey(path, ledger.objectKeys.get(path), 'Decrypt'),
  ];
  const writes = [
    on('PutObject'),
    ...withKey(object, params['x-amz-server-side-encryption-aws-kms-key-id'], 'GenerateDataKey'),
    ...(params['if-match'] ? [on('GetObject')] : []),
  ];
  const writesPart = [on('PutObject'), ...withKey(object, ledger.objectKeys.get(object), 'GenerateDataKey', 'Decrypt')];

  switch (action) {
    case 'GetObject':
    case 'HeadObject':
      // Only a caller who may list a key is told that it is missing.
      return status === 404 ? [on('GetObject'), lists(Key)] : reads(object);
    case 'PutObject':
    case 'CreateMultipartUpload':
      return writes;
    case 'UploadPart':
    case 'CompleteMultipartUpload':
      return writesPart;
    case 'CopyObject':
      return [...reads(decodeURIComponent(String(params['x-amz-copy-source'])).replace(/^\//, '')), ...writes];
    case 'AbortMultipartUpload':
    case 'DeleteObject':
      return [on(action)];
    case 'DeleteObjects':
      return Keys.map((key) => on('DeleteObject', `${Bucket}/${key}`));
    case 'ListObjectsV2':
      return [lists(prefix)];
    default:
      throw new Error('this call is not known');
  }
}
