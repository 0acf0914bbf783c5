import { Readable } from 'node:stream';
import { Upload } from '@aws-sdk/lib-storage';
import type { Bucket } from '../../store/bucket/bucket';
import type { Wanted } from './wanted';

/** With the time in which copies may begin, this stays within a function's time-out. */
const FILE_SECONDS = 70;

/** Streams a file into the bucket. An upload whose stream fails is not completed, so the object is whole or absent. */
export async function copyToBucket(bucket: Bucket, { key, fetch }: Pick<Wanted, 'key' | 'fetch'>): Promise<void> {
  const { chunks, sha256 } = await fetch(AbortSignal.timeout(FILE_SECONDS * 1000));
  const Body = Readable.from(chunks, { objectMode: false });
  const params = { Bucket: bucket.name, Key: key, Body, Metadata: sha256 ? { sha256 } : undefined };
  await new Upload({ client: bucket.client, params, queueSize: 1 }).done();
}
