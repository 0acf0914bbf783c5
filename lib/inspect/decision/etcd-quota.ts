// Whether etcd would take the writes that an operation needs, with the quota that is asked for. Pure.
import { hasRoom, inMiB, isFull, MIB, raiseQuota } from '../../protocol/etcd-space';
import type { MemberStatus } from '../../protocol/reports';
import type { Blueprint } from '../../resources/shared/resource';
import { isFresh } from '../machines/reports';
import type { Problem } from '../preflight/types';
import { spaceRemedy } from '../validation/etcd-space';

const refusal = (message: string): Problem[] => [{ path: 'spec.controlPlane.etcd.quotaMiB', message }];

/**
 * `statuses` are newest first. Without a fresh one, only the member's own check before its restart is left.
 * `rolls` says that machines are to be drained and replaced.
 */
export function quotaProblems({ name, spec }: Blueprint, statuses: MemberStatus[], rolls: boolean): Problem[] {
  const quotaBytes = spec.controlPlane.etcd.quotaMiB * MIB;
  const etcd = statuses.find((status) => isFresh(status) && status.etcd?.quorum)?.etcd;
  const spaces = etcd?.members.flatMap(({ space }) => space ?? []) ?? [];
  const full = isFull(etcd);
  // Any raise helps an etcd that still takes writes. A full one has to come out of it with room.
  if (!spaces.some((space) => (full ? quotaBytes !== space.quotaBytes : quotaBytes < space.quotaBytes))) {
    // Only an agent that tells the sizes can defragment.
    const remedy = spaceRemedy(name, spaces.length > 0);
    return full && rolls ? refusal(`etcd is full, so no node can be drained or join; first ${remedy}.`) : [];
  }
  const sizeBytes = Math.max(...spaces.map((space) => space.sizeBytes));
  if (hasRoom({ sizeBytes, quotaBytes })) return [];
  return refusal(
    `etcd's database takes ${inMiB(sizeBytes)}, so a quota of ${inMiB(quotaBytes)} leaves no room for writes. Set ${raiseQuota(sizeBytes)}, or shrink the database first with \`slipway defrag ${name}\`.`,
  );
}
