// The volumes and backups of one cluster, which only a purge may take.
import { gunzipSync } from 'node:zlib';
import type { Site } from '../site';

export class Kept {
  readonly retained: string[] = [];
  /** Volumes whose policy is Delete. They go with the cluster, and no earlier. */
  readonly claimed: string[] = [];
  /** The files of each whole backup, with their checksums. */
  private files = new Map<string, string>();
  private readonly reported = new Set<string>();

  constructor(private readonly site: Site) {}

  /** As the cluster's volume driver would, while its API serves. */
  async addVolumes(clusterId: string): Promise<void> {
    const Tags = [{ Key: `kubernetes.io/cluster/${clusterId}`, Value: 'owned' }];
    for (const list of [this.retained, this.claimed]) {
      const { VolumeId } = await this.site.aws.ec2.createVolume({
        AvailabilityZone: `${this.site.region}a`,
        Size: 1,
        TagSpecifications: [{ ResourceType: 'volume', Tags }],
      });
      list.push(VolumeId);
    }
    await this.site.markRetain(this.retained.at(-1));
  }

  /** What has gone since the last look. */
  async gone(clusterId: string, deleting: boolean): Promise<string[]> {
    const { aws, stack } = this.site;
    const Filters = [{ Name: `tag:kubernetes.io/cluster/${clusterId}`, Values: ['owned'] }];
    const { Volumes = [] } = await aws.ec2.describeVolumes({ Filters });
    const isGone = (id: string) =>
      !this.reported.has(id) && !Volumes.some(({ VolumeId, State }) => VolumeId === id && !/^delet/.test(State));
    const volumes = [...this.retained, ...(deleting ? [] : this.claimed)].filter(isGone);
    for (const id of volumes) this.reported.add(id);

    const { Contents = [] } = await aws.s3.listObjectsV2({ Bucket: stack.bucket, Prefix: `backups/${clusterId}/` });
    const now = new Map(Contents.map(({ Key, ETag }) => [Key, ETag]));
    const files = [...this.files].filter(([key, checksum]) => now.get(key) !== checksum).map(([key]) => key);
    this.files = new Map([...now].filter(([key]) => now.has(key.replace(/[^/]+$/, 'manifest.json'))));
    return [...volumes.map((id) => `the volume ${id}`), ...files.map((key) => `the backup's file ${key}`)];
  }

  /** Those of the writes that the newest backup, as of the last look, does not hold. */
  async notBackedUp(writes: string[]): Promise<string[]> {
    const Key = [...this.files.keys()].sort().findLast((key) => key.endsWith('/snapshot.db.gz'));
    if (!Key) return writes;
    const { Body } = await this.site.aws.s3.getObject({ Bucket: this.site.stack.bucket, Key });
    const snapshot = gunzipSync(await Body.transformToByteArray());
    return writes.filter((key) => !snapshot.includes(key));
  }
}
