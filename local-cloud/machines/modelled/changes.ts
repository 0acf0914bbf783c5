// The changes of a modelled cluster: only the data that tests write. Streaming, planning and replaying are the product's own work.
import { once } from 'node:events';
import { changesSince } from '../../../lib/agent/backup/changes';
import { textOf } from '../../../lib/agent/backup/left-out';
import { NotReady } from '../../../lib/agent/base/errors';
import { readManifest } from '../../../lib/agent/base/stored-backups';
import type { ChangeSource, Sighting } from '../../../lib/agent/stream/machine';
import type { Change } from '../../../lib/protocol/changes';
import type { Replay } from '../../../lib/protocol/machine-config';
import { listPieces } from '../../../lib/store/bucket/pieces';
import type { Contents, ModelledCluster } from './cluster';
import type { Self } from './world';

/** Gives the changes' number. */
export async function applyChanges(contents: Contents, changes: AsyncIterable<Change>): Promise<number> {
  let count = 0;
  for await (const { key, value = '' } of changes) {
    contents.data = { ...contents.data, [textOf(key)]: textOf(value) };
    count++;
  }
  return count;
}

export async function replayOnto(self: Self, contents: Contents, backupId: string, replay: Replay): Promise<void> {
  const pieces = listPieces({ bucket: self.bucket, folder: replay.folder });
  await applyChanges(contents, changesSince(self.bucket, await readManifest(self, backupId), pieces, replay.revision));
}

async function* watch(
  self: Self,
  cluster: ModelledCluster,
  after: number,
  signal: AbortSignal,
): AsyncGenerator<Sighting> {
  const missedThrough = cluster.contents.revision;
  for (let seen = after; self.cluster === cluster; ) {
    const { revision } = cluster.contents;
    const logged = cluster.log.filter((entry) => entry.revision > seen);
    for (const entry of logged) yield { ...entry, wasMissed: entry.revision <= missedThrough };
    yield { revision, changes: [], wasMissed: true };
    seen = revision;
    if (cluster.contents.revision === seen) await once(cluster.events, 'looked-at', { signal });
  }
}

export async function openSource(self: Self): Promise<ChangeSource> {
  const { cluster } = self;
  const requireQuorum = (): ModelledCluster => {
    if (cluster && self.cluster === cluster && cluster.hasQuorum()) return cluster;
    throw new NotReady('etcd has no majority (modelled)');
  };
  const own = requireQuorum();
  return {
    generation: own.generation,
    isCurrent: async () => self.volume?.label?.generation === own.generation,
    async revision() {
      own.events.emit('looked-at');
      return requireQuorum().contents.revision;
    },
    watch: (after, signal) => watch(self, own, after, signal),
    tell: async (told) => void requireQuorum().record({ changes: [], told }),
    close: () => {},
  };
}
