import { hasRoom } from '../../protocol/etcd-space';
import { keys } from '../../protocol/layout';
import type { BackupManifest } from '../../protocol/reports';
import type { AgentContext } from '../base/context';
import { readManifest } from '../base/stored-backups';
import type { Etcd } from '../etcd/client';
import { wantedQuotaBytes } from '../etcd/quota';
import { doesNotFit, proveWrites, shrinkRestored } from '../etcd/reclaim';
import { checkKeys, damaged } from './damage';
import { LONG_SECONDS, withScratch } from './scratch';
import { withScratchEtcd } from './scratch-etcd';

const IN_EVERY_CLUSTER = '/registry/namespaces/kube-system';
/** The range of the keys that begin with a slash. */
const [FIRST_KEY, PAST_LAST_KEY] = ['/', '0'];
const PAGE_KEYS = 200;

/** Restores a backup as a real restore would, beside the live etcd, writes to it, and counts its keys. */
export function readBack(agent: AgentContext, id: string): Promise<number> {
  return withScratch(agent, 'drill', async (folder) => {
    // The small objects first. A download that has begun runs to its end, even if retention removes the backup.
    await readManifest(agent, id);
    await checkKeys(agent, id);
    const flags = [`--quota-backend-bytes=${await wantedQuotaBytes(agent)}`];
    const found = await withScratchEtcd(agent, { backupId: id, folder, flags }, async (etcd) => {
      await tryWriting(agent, id, etcd);
      return listKeys(etcd);
    });
    if (!found.has(IN_EVERY_CLUSTER)) throw damaged(id, 'it holds no Kubernetes cluster.');
    return found.size;
  });
}

async function tryWriting(agent: AgentContext, id: string, etcd: Etcd): Promise<void> {
  const space = await shrinkRestored(etcd);
  if (space) await noteDataBytes(agent, id, space.sizeBytes);
  if (space && !hasRoom(space)) throw doesNotFit(`The data of backup ${id}`, space, 'before you restore it.');
  await proveWrites([{ name: 'drill', etcd }]);
}

/** Puts the measured size in place of the estimate, for the check before a restore. It never revives a manifest. */
async function noteDataBytes({ bucket }: AgentContext, id: string, dataBytes: number): Promise<void> {
  const key = keys.backup(id, 'manifest.json');
  const stored = await bucket.read(key);
  if (!stored) return;
  const manifest: BackupManifest = { ...JSON.parse(stored.body.toString()), dataBytes };
  await bucket.writeJson(key, manifest, { ifMatch: stored.etag });
}

/** In pages, because etcd loads the values too, and the live one beside it needs the memory. */
async function listKeys(etcd: Etcd): Promise<Set<string>> {
  const flags = ['--keys-only', `--limit=${PAGE_KEYS}`, `--command-timeout=${LONG_SECONDS}s`];
  const found = new Set<string>();
  for (let from = FIRST_KEY; ; ) {
    const listing = await etcd.ctl(['get', from, PAST_LAST_KEY, ...flags], { timeoutSeconds: LONG_SECONDS });
    const page = listing.split('\n').filter(Boolean);
    for (const key of page) found.add(key);
    const last = page.at(-1);
    if (!last || last === from) return found;
    from = last;
  }
}
