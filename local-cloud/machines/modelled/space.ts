// A modelled etcd's size is that of its contents as JSON. It has no history and no free pages, and is never full.
import { NotReady } from '../../../lib/agent/base/errors';
import { quotaBytesOf } from '../../../lib/agent/etcd/quota';
import type { DefragReport, EtcdStatus } from '../../../lib/protocol/etcd-space';
import { hasOlderAgent, type Self } from './world';

export function etcdStatus(self: Self): EtcdStatus {
  const { cluster, config, world } = self;
  if (!cluster) return { quorum: false, members: [] };
  const status = cluster.etcd();
  if (hasOlderAgent(self)) return status;
  const sizeBytes = JSON.stringify(cluster.contents).length;
  const peers = [...world.members].filter((peer) => peer.cluster === cluster);
  const members = status.members.map((member) => {
    const peer = peers.find((each) => each.config.group === member.name);
    const quotaBytes = quotaBytesOf(peer?.config ?? config);
    return { ...member, space: peer && { sizeBytes, inUseBytes: sizeBytes, quotaBytes } };
  });
  return { ...status, members, alarms: [] };
}

export async function defrag(self: Self): Promise<DefragReport> {
  const { quorum, members } = etcdStatus(self);
  if (!quorum || members.some(({ healthy }) => !healthy)) throw new NotReady('not every member serves (modelled)');
  return {
    members: members.map(({ name, space }, index) => ({
      name,
      leader: index === members.length - 1,
      beforeBytes: space?.sizeBytes ?? 0,
      afterBytes: space?.sizeBytes ?? 0,
    })),
    skipped: [],
    wasFull: false,
  };
}
