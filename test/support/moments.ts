// A modelled cluster whose changes are streamed, in the cloud that `failures` starts.
import { setTimeout as delay } from 'node:timers/promises';
import { aws, cloud } from './failures';
import { backedUp } from './restores';
import { ended, http, start, until } from './workflows';

export async function streaming(name: string, spec = {}) {
  const cluster = await backedUp(name, spec);
  const keysUnder = async (Prefix: string, Bucket = cloud.stack.bucket) =>
    ((await aws.s3.listObjectsV2({ Bucket, Prefix })).Contents ?? []).map(({ Key }) => Key);

  /** A time at which the cluster holds all earlier writes, and none of the later ones. */
  async function moment() {
    await delay(200);
    const at = new Date().toISOString();
    await delay(200);
    return at;
  }

  return {
    ...cluster,
    keysUnder,
    moment,
    pieces: () => keysUnder(`backups/${cluster.id}/${cluster.id}-changes/`),
    /** Gives a time after the write, once that can be restored. */
    async stored(key: string) {
      await until(() => cluster.write(key));
      const at = await moment();
      await until(async () => (await cluster.get('')).restorable?.to >= at, 90);
      return at;
    },
    askFor: (at: string, more = {}) => http(cloud, 'POST', `/clusters/${name}/restore`, { at, ...more }),
    /** Gives what the cluster then holds. */
    async restoreTo(at: string, more = {}) {
      const { status, error } = await ended(
        cloud,
        await start(cloud, 'POST', `/clusters/${name}/restore`, { at, ...more }),
      );
      expect([status, error]).toEqual(['succeeded', undefined]);
      return cluster.keys();
    },
  };
}
