import { MIB } from '../../protocol/etcd-space';
import type { MachineConfig } from '../../protocol/machine-config';
import { DEFAULT_ETCD_QUOTA_MIB } from '../../spec/values/limits';

/** What this member starts an etcd with. */
export function quotaBytesOf({ controlPlane }: MachineConfig): number {
  return (controlPlane?.etcdQuotaMiB ?? DEFAULT_ETCD_QUOTA_MIB) * MIB;
}
