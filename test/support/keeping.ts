// Things that hold data, and looking at what a delete has left of them.
import { randomUUID } from 'node:crypto';
import { sha256 } from '../../lib/sha256';
import { clusterKey } from '../../lib/store/table/schema';
import { type Fleet, withWorkers } from './fleet';
import { apply, clusterNow, http, succeed, until } from './workflows';

/** A small cluster whose one group has the cluster's name, so that a machine fault can single it out. */
export const named = (name: string, rest = {}) => withWorkers([{ name }], rest);

export function keeping(fleet: Fleet) {
  const { ec2 } = fleet.aws;
  const AvailabilityZone = 'us-east-1a';
  const volume = async (Tags, source: object = { Size: 1 }): Promise<string> =>
    (await ec2.createVolume({ AvailabilityZone, ...source, TagSpecifications: [{ ResourceType: 'volume', Tags }] }))
      .VolumeId;
  const volumes = async (Filters?) => (await ec2.describeVolumes({ Filters })).Volumes;

  return {
    /** Gives the new cluster's id. */
    async create(name: string, rest = {}): Promise<string> {
      return (await apply(fleet, name, named(name, rest))).clusterId;
    },
    remove: (name: string) => succeed(fleet, 'DELETE', `/clusters/${name}`),

    /** While a member serves, the modelled cluster gets a persistent volume for it, whose policy is Delete. */
    claim: (clusterId: string, source?) =>
      volume(
        [
          { Key: `kubernetes.io/cluster/${clusterId}`, Value: 'owned' },
          { Key: 'CSIVolumeName', Value: `pvc-${randomUUID()}` },
        ],
        source,
      ),
    retain: (id: string) => fleet.machineFaults(id, [{ kind: 'retained-volumes', volumeIds: [id] }]),
    snapshotOf: async (VolumeId: string) => ({ SnapshotId: (await ec2.createSnapshot({ VolumeId })).SnapshotId }),
    /** A volume with all the tags of another. */
    lookalike: async (id: string, source?) =>
      volume((await volumes([{ Name: 'volume-id', Values: [id] }]))[0].Tags, source),
    async existing(...ids: string[]): Promise<string[]> {
      const all = (await volumes()).map(({ VolumeId }) => VolumeId);
      return ids.filter((id) => all.includes(id));
    },

    async stopControlPlane(name: string) {
      await fleet.resize(name, 'control-plane-1', { MinSize: 0, DesiredCapacity: 0 });
      await until(async () => (await fleet.ids(name, 'control-plane')).length === 0);
    },

    /** Gives the reference for a spec. */
    async upload(name: string, text: string): Promise<string> {
      const reply = await http(fleet, 'PUT', `/clusters/${name}/uploads/${sha256(text)}`, { content: btoa(text) });
      return reply.body.reference;
    },
    backups: async (name: string): Promise<string[]> =>
      (await http(fleet, 'GET', `/clusters/${name}/backups`)).body.items.map(({ id }) => id),
    objects: async (name: string) => (await fleet.list('')).filter((key) => key.includes(`/${name}`)),
    async items(name: string) {
      const query = { KeyConditionExpression: 'pk = :pk', ExpressionAttributeValues: { ':pk': clusterKey(name).pk } };
      return (await fleet.table.query({ TableName: fleet.stack.table, ...query })).Items;
    },
    record: async (name: string) =>
      (await fleet.table.get({ TableName: fleet.stack.table, Key: clusterKey(name) })).Item,
    phase: async (name: string) => (await clusterNow(fleet, name)).phase,
  };
}

export type Keeping = ReturnType<typeof keeping>;

export const SECRET = 'a password in an inline file';

/** Part of a spec with an inline file and an uploaded one. */
export const withFiles = (source: string) => ({
  controlPlane: {
    files: [
      { path: '/etc/inline', content: SECRET },
      { path: '/etc/uploaded', source },
    ],
  },
});

/** The bucket has nothing of this name, and the table only items that expire and hold no spec. */
export async function expectForgotten(kept: Keeping, name: string) {
  const items = await kept.items(name);
  expect(JSON.stringify(items)).not.toContain(SECRET);
  expect(await kept.objects(name)).toEqual([]);
  expect(items.filter(({ expiresAt, spec, listed }) => !expiresAt || spec || listed).map(({ sk }) => sk)).toEqual([]);
}
