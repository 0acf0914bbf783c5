import type { Volume } from '@aws-sdk/client-ec2';

/** It was restored from a snapshot or cloned. Tags can be copied along, so they do not show who made it. */
export function isCopied({ SnapshotId, SourceVolumeId }: Volume): boolean {
  return Boolean(SnapshotId || SourceVolumeId);
}
