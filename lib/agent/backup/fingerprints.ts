import { hash } from 'node:crypto';
import { messageOf } from '../../failure';
import type { Change } from '../../protocol/changes';
import type { AgentContext } from '../base/context';
import { Etcd } from '../etcd/client';
import { isLeftOut } from './left-out';
import type { BackupMachine, Fingerprints } from './machine';
import { withReplayed } from './replay';
import { withScratch } from './scratch';

/** etcd loads a page's values, and the live one needs its memory. */
const PAGE_KEYS = 200;

async function fingerprintsOf(etcd: Etcd, revision?: number): Promise<Fingerprints> {
  const found: Fingerprints = new Map();
  for await (const page of etcd.pagesUnder('', PAGE_KEYS, revision)) {
    for (const { key, value, expires } of page) {
      if (!expires && !isLeftOut(key)) found.set(key, hash('sha256', value, 'base64'));
    }
  }
  return found;
}

/** What a drill compares, from the real etcd. */
export function fingerprintTools(agent: AgentContext): Pick<BackupMachine, 'readLive' | 'readReplayed'> {
  return {
    async readLive(wanted) {
      const etcd = new Etcd(agent);
      const revision = wanted ?? (await etcd.current()).revision;
      try {
        return { revision, fingerprints: await fingerprintsOf(etcd, revision) };
      } catch (error) {
        if (messageOf(error).includes('required revision has been compacted')) return undefined;
        throw error;
      }
    },
    readReplayed: (backupId, changes: AsyncIterable<Change>) =>
      withScratch(agent, 'drill', (folder) =>
        withReplayed(agent, { backupId, folder }, changes, async (etcd, count) => ({
          count,
          fingerprints: await fingerprintsOf(etcd),
        })),
      ),
  };
}
