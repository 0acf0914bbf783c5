// A modelled etcd's size is that of its contents as JSON. It has no history and no free pages, and is never full.
import { NotReady } from '../../../lib/agent/base/errors';
import { type DefragReport, type EtcdStatus, MIB } from '../../../lib/protocol/etcd-space';
import { hasOlderAgent, type Self } from './world';

export function etcdStatus(self: Self): EtcdStatus {
  const { cluster, world } = self;
  if (!cluster) return { quorum: false, members: [] };
  const status = cluster.etcd();
  if (hasOlderAgent(self)) return status;
  const sizeBytes = JSON.stringify(cluster.contents).length;
  const peers = [...world.members].filter((peer) => peer.cluster === cluster);
  const members = status.members.map((member) => {
    const values = peers.find((each) => each.config.group === member.name)?.settings?.values;
    return { ...member, space: values && { sizeBytes, inUseBytes: sizeBytes, quotaBytes: values.etcdQuotaMiB * MIB } };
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
