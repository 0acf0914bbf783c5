// Members can read neither uploads nor users' buckets, so those manifests are copied under the cluster's prefix.
import { GetObjectCommand } from '@aws-sdk/client-s3';
import { errorName, isDenied, isError } from '../aws/errors';
import { s3Anywhere } from '../aws/s3-anywhere';
import { Failure, Missing } from '../failure';
import type { AddonSource } from '../protocol/commands';
import { MAX_MANIFEST_BYTES } from '../protocol/commands';
import { keys } from '../protocol/layout';
import { bucketArn } from '../resources/identity/names';
import type { ReadContext } from '../resources/shared/resource';
import { sha256 } from '../sha256';
import { kindOfReference, uploadedSha256 } from '../spec/files';
import { isAllowed } from '../stack-settings';

async function readUpload({ bucket, cluster }: ReadContext, name: string, url: string): Promise<Uint8Array> {
  const hash = uploadedSha256(url);
  const upload = hash ? await bucket.read(keys.upload(cluster.name, hash)) : undefined;
  if (upload && sha256(upload.body) === hash) return upload.body;
  const hint = 'Apply the spec with the CLI, which uploads the files that it names.';
  throw new Missing('UploadMissing', `The manifest of the add-on ${name}, ${url}, is missing or damaged.`, hint);
}

async function readFromS3({ cluster }: ReadContext, name: string, url: string): Promise<Uint8Array> {
  const [Bucket = '', ...path] = url.slice('s3://'.length).split('/');
  const Key = path.join('/');
  const subject = `The manifest of the add-on ${name}, ${url},`;
  const { stack } = cluster;
  const arns = [bucketArn(stack, Bucket), bucketArn(stack, Bucket, Key)];
  // The stack's own bucket holds every cluster's keys, so no pattern opens it.
  if (Bucket === stack.bucket || !arns.some((arn) => isAllowed(stack.allowed.buckets, arn))) {
    const hint = "Ask the stack's owner to add the bucket with `slipway deploy --allowed-buckets`.";
    throw new Failure('NotAllowed', `${subject} is in a bucket that the stack does not allow.`, hint);
  }
  try {
    const { Body, ContentLength = 0 } = await s3Anywhere().send(new GetObjectCommand({ Bucket, Key }));
    if (Body && ContentLength <= MAX_MANIFEST_BYTES) return await Body.transformToByteArray();
    await Body?.transformToWebStream().cancel();
    throw new Failure('AddonFailed', `${subject} is larger than ${MAX_MANIFEST_BYTES} bytes.`, 'Split it.');
  } catch (cause) {
    if (!isDenied(cause) && !isError(cause, 'NoSuchKey', 'NoSuchBucket')) throw cause;
    const hint = "Check the URL, the bucket's policy and the object's encryption key.";
    throw new Failure('AddonFailed', `${subject} cannot be read: ${errorName(cause)}.`, hint, { cause });
  }
}

/** Of an upload, or of an object in S3. */
export function manifestBody(context: ReadContext, name: string, url: string): Promise<Uint8Array> {
  return (kindOfReference(url) === 's3' ? readFromS3 : readUpload)(context, name, url);
}

/** What `manifestSource` would give. It writes nothing. */
export async function predictedSource(context: ReadContext, name: string, url: string): Promise<AddonSource> {
  if (kindOfReference(url) === 'https') return { kind: 'url', url };
  const hash = uploadedSha256(url) ?? sha256(await manifestBody(context, name, url));
  return { kind: 'bucket', key: keys.manifest(context.cluster.id, hash) };
}

export async function manifestSource(context: ReadContext, name: string, url: string): Promise<AddonSource> {
  if (kindOfReference(url) === 'https') return { kind: 'url', url };
  const body = await manifestBody(context, name, url);
  const key = keys.manifest(context.cluster.id, sha256(body));
  // A manifest may hold Secrets.
  await context.bucket.write(key, body, { keyArn: context.cluster.stack.keyArn });
  return { kind: 'bucket', key };
}
