import {
  DeleteObjectsCommand,
  GetObjectCommand,
  PutObjectCommand,
  paginateListObjectsV2,
  type S3Client,
} from '@aws-sdk/client-s3';
import { isError, unless } from '../../aws/errors';
import { s3 } from '../../aws/s3';

export interface PutOptions {
  /** Encrypt with this KMS key. Everything that holds a key or a snapshot gives one. */
  keyArn?: string;
  /** Write only if nothing is there. */
  ifAbsent?: boolean;
  /** Write only over this version. */
  ifMatch?: string;
}

export interface ListOptions {
  startAfter?: string;
  delimiter?: string;
}

export interface Listed {
  key: string;
  bytes: number;
  modifiedAt: Date;
  etag?: string;
}

/** Small objects in one bucket. A missing object is `undefined`; any other error is thrown. */
export class Bucket {
  constructor(
    readonly name: string,
    readonly client: S3Client = s3(),
  ) {}

  async read(key: string): Promise<{ body: Buffer; etag: string } | undefined> {
    const reply = await unless(this.client.send(new GetObjectCommand({ Bucket: this.name, Key: key })), 'NoSuchKey');
    if (!reply?.Body) return undefined;
    return { body: Buffer.from(await reply.Body.transformToByteArray()), etag: reply.ETag ?? '' };
  }

  async readJson<T>(key: string): Promise<T | undefined> {
    const object = await this.read(key);
    return object && (JSON.parse(object.body.toString()) as T);
  }

  /** False if a condition did not hold. That is also the answer to a repeat of one's own write: read to know. */
  async write(key: string, body: string | Uint8Array, options: PutOptions = {}): Promise<boolean> {
    try {
      await this.client.send(
        new PutObjectCommand({
          Bucket: this.name,
          Key: key,
          Body: body,
          IfNoneMatch: options.ifAbsent ? '*' : undefined,
          IfMatch: options.ifMatch,
          ...(options.keyArn && { ServerSideEncryption: 'aws:kms', SSEKMSKeyId: options.keyArn }),
        }),
      );
      return true;
    } catch (error) {
      if (isError(error, 'PreconditionFailed', 'NoSuchKey')) return false;
      throw error;
    }
  }

  writeJson(key: string, value: unknown, options?: PutOptions): Promise<boolean> {
    return this.write(key, JSON.stringify(value), options);
  }

  /** In the order of their keys. With a `delimiter`, the keys that have it after the prefix are left out. */
  async *pages(prefix: string, { startAfter, delimiter }: ListOptions = {}): AsyncGenerator<Listed[]> {
    const request = { Bucket: this.name, Prefix: prefix, StartAfter: startAfter, Delimiter: delimiter };
    for await (const { Contents = [] } of paginateListObjectsV2({ client: this.client }, request)) {
      yield Contents.flatMap(({ Key, Size, LastModified, ETag }) =>
        Key ? [{ key: Key, bytes: Size ?? 0, modifiedAt: LastModified ?? new Date(0), etag: ETag }] : [],
      );
    }
  }

  async list(prefix: string, startAfter?: string, delimiter?: string): Promise<Listed[]> {
    const found: Listed[] = [];
    for await (const page of this.pages(prefix, { startAfter, delimiter })) found.push(...page);
    return found;
  }

  async remove(keys: string[]): Promise<void> {
    for (let start = 0; start < keys.length; start += 1000) {
      const Objects = keys.slice(start, start + 1000).map((Key) => ({ Key }));
      const reply = await this.client.send(new DeleteObjectsCommand({ Bucket: this.name, Delete: { Objects } }));
      const refused = reply.Errors?.[0];
      if (refused) {
        throw Object.assign(new Error(`s3://${this.name}/${refused.Key}: ${refused.Message}`), {
          name: refused.Code,
          $metadata: { httpStatusCode: refused.Code === 'InternalError' ? 500 : 400 },
        });
      }
    }
  }
}
