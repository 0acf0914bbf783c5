// Snapshots of a modelled cluster. They are JSON that no etcd reads; the rest of a backup is the agent's own work.
import { gunzipSync, gzipSync } from 'node:zlib';
import { checkHash, checkKeys, snapshotMissing } from '../../../lib/agent/backup/damage';
import type { BackupMachine } from '../../../lib/agent/backup/machine';
import { NotReady } from '../../../lib/agent/base/errors';
import { readManifest } from '../../../lib/agent/base/stored-backups';
import { Failure } from '../../../lib/failure';
import { keys } from '../../../lib/protocol/layout';
import { sha256 } from '../../../lib/sha256';
import { Bucket } from '../../../lib/store/bucket/bucket';
import { applyChanges } from './changes';
import { type Contents, emptyContents } from './cluster';
import { hasOlderAgent, type Self } from './world';

const ETCD_VERSION = 'modelled';

function keysIn({ nodes, addons, data, volumeIds }: Contents): number {
  return [Object.keys(nodes), Object.values(addons).flat(), Object.keys(data), volumeIds].flat().length;
}

export async function readSnapshot(self: Self, backupId: string): Promise<Contents> {
  const manifest = await readManifest(self, backupId);
  const snapshot = await self.bucket.read(keys.backup(backupId, 'snapshot.db.gz'));
  if (!snapshot) throw snapshotMissing(manifest);
  checkHash(manifest, sha256(snapshot.body));
  if (manifest.etcdVersion !== ETCD_VERSION) {
    const message = `The backup ${backupId} is of a real etcd, which modelled machines cannot read.`;
    throw new Failure('BackupIncompatible', message, 'Use `--machines process`.');
  }
  return { ...emptyContents(), ...JSON.parse(gunzipSync(snapshot.body).toString()) };
}

export function backupMachineOf(self: Self): BackupMachine {
  return {
    ...self,
    isCurrent: async (generation) => self.cluster?.generation === generation && self.cluster.hasQuorum(),
    async withSnapshot(use) {
      // Like etcd, a member that has no majority still gives its own copy.
      const contents = self.cluster?.contents;
      if (!contents) throw new NotReady('etcd is not running (modelled)');
      const body = gzipSync(JSON.stringify({ modelled: true, ...contents }));
      const facts = {
        bytes: body.length,
        sha256: sha256(body),
        revision: contents.revision,
        totalKeys: keysIn(contents),
        etcdVersion: ETCD_VERSION,
      };
      const takenAt = new Date();
      const generation = hasOlderAgent(self) ? undefined : self.cluster?.generation;
      return use({ takenAt, savedAt: takenAt, generation, facts, open: () => body });
    },
    async readBack(backupId) {
      const contents = await readSnapshot(self, backupId);
      await checkKeys(self, backupId);
      return keysIn(contents);
    },
    async readLive(revision = self.cluster?.contents.revision) {
      if (!self.cluster || !revision) throw new NotReady('etcd is not running (modelled)');
      return { revision, fingerprints: new Map(Object.entries(self.cluster.dataAt(revision))) };
    },
    async readReplayed(backupId, changes) {
      const contents = await readSnapshot(self, backupId);
      const count = await applyChanges(contents, changes);
      return { count, fingerprints: new Map(Object.entries(contents.data)) };
    },
    streamPosition: async () => self.stream?.position,
    otherBucket: (name) => new Bucket(name, self.bucket.client),
  };
}
