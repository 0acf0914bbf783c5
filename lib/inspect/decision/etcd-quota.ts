// Whether etcd would take writes with the quota that is asked for. Pure.
import { hasRoom, inMiB, isFull, MIB, raiseQuota } from '../../protocol/etcd-space';
import type { MemberStatus } from '../../protocol/reports';
import type { Blueprint } from '../../resources/shared/resource';
import { isFresh } from '../machines/reports';
import type { Problem } from '../preflight/types';

/** `statuses` are newest first. Without a fresh one, only the member's own check before its restart is left. */
export function quotaProblems({ name, spec }: Pick<Blueprint, 'name' | 'spec'>, statuses: MemberStatus[]): Problem[] {
  const quotaBytes = spec.controlPlane.etcd.quotaMiB * MIB;
  const etcd = statuses.find((status) => isFresh(status) && status.etcd?.quorum)?.etcd;
  const spaces = etcd?.members.flatMap(({ space }) => space ?? []) ?? [];
  // Any raise helps an etcd that still takes writes. A full one has to come out of it with room.
  const isRisky = spaces.some((space) =>
    isFull(etcd) ? quotaBytes !== space.quotaBytes : quotaBytes < space.quotaBytes,
  );
  const sizeBytes = Math.max(0, ...spaces.map((space) => space.sizeBytes));
  if (!isRisky || hasRoom({ sizeBytes, quotaBytes })) return [];
  const message = `etcd's database takes ${inMiB(sizeBytes)}, so a quota of ${inMiB(quotaBytes)} leaves no room for writes. Set ${raiseQuota(sizeBytes)}, or shrink the database first with \`slipway defrag ${name}\`.`;
  return [{ path: 'spec.controlPlane.etcd.quotaMiB', message }];
}
