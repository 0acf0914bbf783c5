// A bucket in memory, and a member that has nothing else, for the agent's decisions.
import { Bucket } from '../../lib/store/bucket/bucket';
import { identity, memberConfig } from './fixtures';

export class MemoryBucket extends Bucket {
  readonly objects = new Map<string, { body: Buffer; modifiedAt: Date }>();

  constructor() {
    super('memory', undefined);
  }

  async read(key) {
    const object = this.objects.get(key);
    return object && { body: object.body, etag: object.body.toString() };
  }

  async write(key, body, { ifAbsent = false, ifMatch = undefined } = {}) {
    const old = this.objects.get(key)?.body.toString();
    if ((ifAbsent && old !== undefined) || (ifMatch && ifMatch !== old)) return false;
    this.objects.set(key, { body: Buffer.from(body), modifiedAt: new Date() });
    return true;
  }

  async *pages(prefix, { startAfter = '', delimiter = undefined } = {}) {
    yield [...this.objects]
      .filter(([key]) => key.startsWith(prefix) && key > startAfter)
      .filter(([key]) => !(delimiter && key.slice(prefix.length).includes(delimiter)))
      .map(([key, { body, modifiedAt }]) => ({ key, bytes: body.length, modifiedAt }))
      .sort((a, b) => (a.key < b.key ? -1 : 1));
  }

  async remove(keys) {
    for (const key of keys) this.objects.delete(key);
  }
}

export function memberOn(bucket: Bucket) {
  return {
    identity,
    config: memberConfig(),
    bucket,
    alone: (_name, work) => work(),
    hasCredentials: () => true,
    log: () => {},
  };
}
